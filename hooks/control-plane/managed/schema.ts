// The fields of a control plane that runs Coder itself. Their names are the Go operator's.
import { type SchemaOptions, type Static, type TProperties, Type } from "@sinclair/typebox";
import {
  block,
  count,
  dataKey,
  flag,
  keyRef,
  list,
  objectName,
  optional,
  text,
} from "../../../src/kube/schema.ts";
import { ledgerFields, recordsField } from "../../../src/ledger/record.ts";
import { hostFields, Ingress } from "../../../src/workload/ingress.ts";
import { podFields, Quantity, serviceAccountFields } from "../../../src/workload/pod-schema.ts";
import { podIPFamily } from "../../../src/workload/relay.ts";
import { DEFAULT_RELEASE } from "../../../src/workload/release.ts";
import { tlsServiceFields } from "../../../src/workload/service.ts";
import { tlsSecretNames } from "../../../src/workload/tls.ts";
import { WorkspaceAccess } from "../../../src/workload/workspace-access.ts";
import { rbacFields } from "../../../src/workload/workspace-rights.ts";

/** A block whose fields are all optional. */
export const partial = <T extends TProperties>(description: string, fields: T, options?: SchemaOptions) =>
  Type.Partial(block(description, fields, options));

const celRule = (rule: string, message: string) => ({ "x-kubernetes-validations": [{ rule, message }] });
const required = (description: string) => ({ ...objectName(description), minLength: 1 });
const secretKey = (description: string) =>
  block(description, {
    name: required("The Secret's name."),
    key: { ...dataKey("The data key."), minLength: 1 },
  });

const Service = block(
  "The Service in front of Coder. Its type is `ClusterIP` until Coder has its first user.",
  tlsServiceFields,
  { default: {} },
);

const envSource = (kind: string) =>
  partial(`A ${kind} whose keys become variables.`, {
    name: text("Its name."),
    optional: flag("Lets the pod start without it."),
  });
const EnvFrom = partial(
  "A source of environment variables.",
  {
    prefix: text("Put before each name."),
    configMapRef: envSource("ConfigMap"),
    secretRef: envSource("Secret"),
  },
  celRule("!(has(self.configMapRef) && has(self.secretRef))", "give configMapRef or secretRef, not both"),
);

const RBAC = block("What Coder's built-in provisioners may do in Kubernetes.", rbacFields, { default: {} });

export const DEFAULT_STORAGE_SIZE = "10Gi";
export const DATA_VOLUME = "coder-built-in-database";

const Storage = partial(
  "Where the built-in database lives, if Coder has no other. By default that is the claim `<name>-data`, which outlives this object.",
  {
    size: {
      ...Quantity,
      description: `The size of a new claim. Defaults to ${DEFAULT_STORAGE_SIZE}.`,
    },
    storageClassName: objectName("The class of a new claim. Defaults to the cluster's default class."),
    ephemeral: flag("Keeps the data inside the pod, so that every restart erases it."),
  },
);

const Trust = partial(
  "How this service verifies Coder. Without it, it trusts the certificate in Coder's own TLS Secret.",
  {
    caBundleRef: keyRef("The ConfigMap with the CA. Provisioner pods get it too.", "ca.crt"),
    serverName: {
      ...objectName("The name that the certificate must have. Defaults to the host of `status.url`."),
      minLength: 1,
    },
  },
  celRule("has(self.caBundleRef) || has(self.serverName)", "give caBundleRef or serverName"),
);

const TLS = partial(
  "Coder's own TLS.",
  {
    secretNames: tlsSecretNames,
    operatorAccess: Trust,
  },
  {
    default: {},
    ...celRule(
      "!has(self.operatorAccess) || (has(self.secretNames) && size(self.secretNames) > 0)",
      "operatorAccess needs secretNames",
    ),
  },
);

const probe = (description: string, enabled: boolean) =>
  partial(
    description,
    {
      enabled: flag(`Defaults to ${enabled}.`),
      initialDelaySeconds: count("The wait before the first check.", { default: 0 }),
      periodSeconds: count("The time between checks. Defaults to 10."),
      timeoutSeconds: count("How long a check may take. Defaults to 1."),
      successThreshold: count("The successes in a row that count. Defaults to 1."),
      failureThreshold: count("The failures in a row that count. Defaults to 3."),
    },
    { default: { enabled } },
  );

const Gateway = block("An HTTPRoute to the plain HTTP port. It needs the Gateway API's CRDs.", {
  ...hostFields,
  parentRefs: list(
    "The Gateways to attach to.",
    block("A Gateway.", {
      name: required("Its name."),
      namespace: optional(text("Its namespace. Defaults to this one.")),
      sectionName: optional(text("One of its listeners.")),
    }),
    { minItems: 1 },
  ),
});

const Expose = partial(
  "A way in from outside. It is made once Coder has its first user.",
  { ingress: Ingress, gateway: Gateway },
  celRule("!(has(self.ingress) && has(self.gateway))", "give ingress or gateway, not both"),
);

export const managedFields = {
  image: text(
    `Coder's image. Without it, a new Coder starts on ${DEFAULT_RELEASE}, and keeps the version that it runs.`,
  ),
  replicas: count("The number of Coder pods.", { default: 1 }),
  service: Service,
  envFrom: list("ConfigMaps and Secrets whose keys become variables.", EnvFrom),
  envUseClusterAccessURL: flag(
    "Sets `CODER_ACCESS_URL` to the in-cluster URL, unless you set it or `expose` gives a host.",
    {
      default: true,
    },
  ),
  database: block("Coder's PostgreSQL database.", {
    connectionSecretRef: secretKey("The Secret with its `postgres://` URL."),
  }),
  storage: Storage,
  licenseSecretRef: keyRef("The Secret with a licence to upload.", "license"),
  serviceAccount: block(
    "The pods' ServiceAccount. Its name defaults to this object's.",
    { ...serviceAccountFields, disableCreate: { ...serviceAccountFields.disableCreate, default: false } },
    { default: {} },
  ),
  rbac: RBAC,
  tls: TLS,
  certs: partial(
    "Further CAs that Coder and its git trust. The pods of dependents in this namespace inherit them.",
    { secrets: list("The files.", secretKey("A PEM file in a Secret.")) },
    { default: {} },
  ),
  readinessProbe: probe("The readiness probe, on `/healthz`.", true),
  livenessProbe: probe("The liveness probe, on `/healthz`.", false),
  expose: Expose,
  podIPFamily,
  ...podFields,
};

export const accessFields = {
  disabled: flag("Without `external`: revokes the tokens that were made here, and makes none.", {
    default: false,
  }),
  tokenSecretRef: keyRef(
    "Without `external`: your own token, for a Coder that has users. It must be opted in.",
    "token",
  ),
};

export const DATABASE_VARIABLE = "CODER_PG_CONNECTION_URL";
export const oneDatabaseRule = celRule(
  `!has(self.database) || !has(self.extraEnv) || !self.extraEnv.exists(e, e.name == '${DATABASE_VARIABLE}')`,
  `give database or extraEnv ${DATABASE_VARIABLE}, not both`,
);

const SignIn = block("Sign-ins as the owner that failed, or may have left a session behind.", {
  failures: count("How many there were in a row."),
  retryAt: text("When the next may be tried."),
  refused: optional(flag("Coder refused the last one.")),
  subject: text("The database that they were for, and a keyed hash of the owner's sign-in."),
});
export type SignIn = Static<typeof SignIn>;

export const managedStatusFields = {
  phase: text("`Ready` with at least one ready pod, otherwise `Pending`."),
  readyReplicas: count("The pods that are ready."),
  operatorTokenID: text("The ID of the token in use."),
  licenseLastApplied: text("When the licence was uploaded."),
  licenseLastAppliedHash: text("A keyed hash of that licence."),
  claimed: flag(
    "Whether Coder has its first user, in a database that outlasts a pod. Until then nothing exposes it.",
  ),
  claimedDatabase: text("A keyed hash of the address of the database where that was seen."),
  signIn: SignIn,
  companyCAs: list(
    "The CAs of `spec.certs` that dependents inherit.",
    block("A PEM file in a Secret.", {
      name: text("The Secret's name."),
      key: text("The data key."),
      checksum: text("Changes when the certificates do."),
    }),
  ),
  workspaceAccess: WorkspaceAccess,
  records: recordsField,
  ...ledgerFields,
};
