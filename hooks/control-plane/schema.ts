import { type Static, Type } from "@sinclair/typebox";
import { tenantFields } from "../../src/access/tenants.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import { block, count, flag, keyRef, list, objectName, optional, text } from "../../src/kube/schema.ts";
import { SecretRef } from "../../src/ledger/record.ts";
import { SeededProvider } from "../../src/workload/startup/seeded-providers.ts";
import {
  accessFields,
  managedFields,
  managedStatusFields,
  oneDatabaseRule,
  partial,
} from "./managed/schema.ts";
import { attachedTenants } from "./tenants.ts";

const NAME = "[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*";
const UUID = {
  maxLength: 36,
  pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
  hint: "must be a UUID",
};
const SET = { "x-kubernetes-list-type": "set" };
const UNUSED = "Unused: accepted so that the Go operator's manifests apply.";

const MCPServers = block("Lets CoderMCPServer objects use this control plane.", {
  organizations: list(
    "The organizations where they may act.",
    Type.String({ maxLength: 32, pattern: `^${NAME}$` }),
    { minItems: 1, maxItems: 64, ...SET },
  ),
  allowForceOn: optional(flag("Permits `availability: force_on`.")),
});

const PoolOwner = block(UNUSED, {
  userID: text(UNUSED, UUID),
  templates: list(UNUSED, Type.String({ maxLength: 65, pattern: `^${NAME}[.]${NAME}$` }), {
    minItems: 1,
    maxItems: 16,
    ...SET,
  }),
  maxWorkspaces: optional(count(UNUSED, { default: 10, minimum: 1, maximum: 100 })),
  shareGroupIDs: optional(list(UNUSED, Type.String(UUID), { maxItems: 16 })),
});

/** The fields by which a control plane lets other kinds use it. */
const optInFields = {
  allowImports: flag(
    "Lets dependents take over what exists in Coder, by the annotation `coder.com/import-id`.",
  ),
  ...tenantFields(),
  mcpServers: MCPServers,
  aiGateway: partial("Lets CoderAIGatewayKey objects use this control plane.", {
    allowKeys: flag(
      "Permits new keys and rotations. A gateway key can read the API key of every AI provider.",
    ),
  }),
  templateTests: partial(UNUSED, { ownerUserID: text(UNUSED), allowRetain: flag(UNUSED) }),
  workspacePools: partial(UNUSED, {
    owners: list(UNUSED, PoolOwner, {
      maxItems: 16,
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["userID"],
    }),
  }),
};

const External = block(
  "A Coder that already runs. With this block, nothing is deployed, and the fields that describe pods are ignored.",
  {
    url: text("Its URL, as both this service and provisioner pods reach it.", { maxLength: 2048 }),
    tokenSecretRef: keyRef("The Secret with a Coder API token. It must be opted in for this URL.", "token"),
    caBundleRef: optional(keyRef("The ConfigMap with the PEM certificates of a private CA.", "ca.crt")),
    headersSecretRef: optional(
      block(
        "Headers for a sign-in gateway in front of Coder. Pools and proxies in this namespace send them too.",
        {
          name: objectName("A Secret with one key for each header. It must be opted in for this URL."),
        },
      ),
    ),
  },
);
export type External = Static<typeof External>;

export const Spec = partial(
  "A Coder deployment: one that already runs, or one to run here.",
  {
    external: External,
    operatorAccess: partial(
      "The token with which this control plane's dependents call Coder.",
      {
        generatedTokenSecretName: objectName(
          "The Secret that keeps it. Defaults to `<name>-operator-token`.",
        ),
        ...accessFields,
      },
      { default: {} },
    ),
    ...optInFields,
    ...managedFields,
  },
  oneDatabaseRule,
);
export type Spec = Static<typeof Spec>;

const entitlement = (feature: string) =>
  text(`For ${feature}: \`entitled\`, \`grace_period\`, \`not_entitled\` or \`unknown\`.`);

export const Status = partial("What is known of that Coder.", {
  ...statusFields,
  url: text("The URL that dependents use."),
  deploymentID: text("Coder's deployment ID, which identifies its database."),
  coderVersion: text("Coder's version."),
  caBundle: block("The CA that pods are given.", {
    kind: optional(text("`Secret` for one of Coder's own TLS Secrets. Otherwise it is in a ConfigMap.")),
    name: text("That object's name."),
    key: text("The data key."),
    checksum: text("Changes when the certificates do."),
  }),
  headers: block("Where pods read the headers of `spec.external.headersSecretRef`.", {
    name: text("The Secret's name."),
    key: text("The data key."),
    version: text("Changes when the headers do."),
  }),
  operatorAccessReady: flag("True while dependents may use the token."),
  operatorTokenSecretRef: SecretRef,
  tokenExpiresAt: text("When the token expires."),
  permittedKinds: list("The kinds that the token has the rights for.", Type.String()),
  licenseTier: text("`none`, `trial`, `enterprise`, `premium` or `unknown`."),
  externalProvisionerDaemonsEntitlement: entitlement("external provisioners"),
  workspaceProxyEntitlement: entitlement("workspace proxies"),
  entitlementsLastChecked: text("When the entitlements were last seen to change. They are read every 30 s."),
  seededProviders: list(
    "The AI providers that a managed Coder's settings seed. No CoderAIProvider may have these names.",
    SeededProvider,
  ),
  tenants: attachedTenants,
  ...managedStatusFields,
});
export type Status = Static<typeof Status>;

export const resource: ResourceDefinition = {
  ...CONTROL_PLANE,
  shortName: "ccp",
  description: "A Coder deployment, and the token with which other objects manage things in it.",
  spec: Spec,
  status: Status,
  columns: [
    { name: "URL", type: "string", jsonPath: ".status.url" },
    { name: "Version", type: "string", jsonPath: ".status.coderVersion" },
    { name: "License", type: "string", jsonPath: ".status.licenseTier" },
    // kubectl shows a `date` as an age, and one in the future as <invalid>.
    { name: "Token Expires", type: "string", jsonPath: ".status.tokenExpiresAt" },
  ],
};

/** The CRD also lists the kinds that a tenant can be admitted to. */
export function resourceFor(kinds: string[]): ResourceDefinition {
  return {
    ...resource,
    spec: { ...Spec, properties: { ...Spec.properties, tenants: optional(tenantFields(kinds).tenants) } },
  };
}
