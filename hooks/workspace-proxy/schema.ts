import type { Static } from "@sinclair/typebox";
import { controlPlaneRef, sameNamespaceRule } from "../../src/controller/control-plane-ref.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { WORKSPACE_PROXY } from "../../src/kube/kinds.ts";
import {
  block,
  count,
  deletionPolicy,
  flag,
  keyRef,
  objectName,
  optional,
  text,
} from "../../src/kube/schema.ts";
import { ledgerFields, recordsField, SecretRef } from "../../src/ledger/record.ts";
import { Ingress } from "../../src/workload/ingress.ts";
import { podFields, serviceAccountFields } from "../../src/workload/pod-schema.ts";
import { podIPFamily } from "../../src/workload/relay.ts";
import { tlsServiceFields } from "../../src/workload/service.ts";
import { tlsSecretNames } from "../../src/workload/tls.ts";

const url = (description: string) => text(description, { maxLength: 2048 });

// The Go operator has these inside `bootstrap`.
const registrationFields = {
  proxyName: optional(
    text("The proxy's name in Coder. Defaults to this object's name. A change replaces the proxy.", {
      maxLength: 253,
    }),
  ),
  displayName: optional(
    text("The name that users see. A new proxy's defaults to its name.", { maxLength: 256 }),
  ),
  icon: optional(url("The icon's URL or path. A new proxy's defaults to a globe.")),
  generatedTokenSecretName: optional(
    objectName("The Secret to keep the proxy's token in. Defaults to `<name>-proxy-token`."),
  ),
};

const Bootstrap = block("Registers the proxy with a Coder API token, in place of a control plane.", {
  coderURL: url("The URL at which Coder's API is called."),
  credentialsSecretRef: keyRef("The Secret with an owner's API token.", "token"),
  ...registrationFields,
});

export const Spec = block(
  "A workspace proxy, with a token that is given or one that is made for it.",
  {
    controlPlaneRef: optional(controlPlaneRef),
    bootstrap: optional(Bootstrap),
    proxySessionTokenSecretRef: optional(
      keyRef("The token of a proxy that exists already. Ignored with `bootstrap`.", "token"),
    ),
    ...registrationFields,
    primaryAccessURL: optional(
      url(
        "Where the pods, and users' browsers, reach Coder. Defaults to the control plane's or `bootstrap`'s URL.",
      ),
    ),
    accessURL: optional(
      url("Where users and Coder reach the proxy. Defaults to the host in `expose`, or else to its Service."),
    ),
    wildcardAccessURL: optional(
      text("The proxy's wildcard host for workspace apps, such as `*.eu.example.com`.", { maxLength: 253 }),
    ),
    derpOnly: optional(flag("Only relays connections, and serves no workspace apps.")),
    image: optional(
      text(
        "Defaults to the control plane's own image, or the stock image at its version. Without a control plane, it is a pinned release.",
      ),
    ),
    replicas: optional(count("The number of pods.", { default: 1 })),
    service: optional(block("The proxy's Service.", tlsServiceFields, { default: {} })),
    tls: optional(
      block("The proxy's own TLS, on the Service's port 443. Each Secret must be opted in.", {
        secretNames: optional(tlsSecretNames),
      }),
    ),
    expose: optional(block("A way in from outside.", { ingress: optional(Ingress) })),
    serviceAccount: optional(
      block(
        "The pods' ServiceAccount, named `wsproxy-<name>` by default. Without this block they use the namespace's.",
        serviceAccountFields,
      ),
    ),
    terminationGracePeriodSeconds: optional(count("How long a stopping pod may take. Defaults to 30.")),
    podIPFamily: optional(podIPFamily),
    ...podFields,
    deletionPolicy: optional(deletionPolicy),
  },
  { "x-kubernetes-validations": [sameNamespaceRule(".controlPlaneRef")] },
);
export type Spec = Static<typeof Spec>;

export const Status = block("What Coder and the cluster hold for this proxy.", {
  ...statusFields,
  phase: optional(text("`Ready` with at least one ready pod, otherwise `Pending`.")),
  readyReplicas: optional(count("The pods that are ready.")),
  registered: optional(flag("True if this object registered the proxy in Coder.")),
  proxyID: optional(text("That proxy's ID.")),
  health: optional(text("Coder's last verdict on it: `ok`, `unregistered`, `unreachable` or `unhealthy`.")),
  proxyTokenSecretRef: optional(SecretRef),
  records: recordsField,
  ...ledgerFields,
});
export type Status = Static<typeof Status>;

export const resource: ResourceDefinition = {
  ...WORKSPACE_PROXY,
  shortName: "cproxy",
  description: "Runs a Coder workspace proxy, and can register it in Coder.",
  spec: Spec,
  status: Status,
  columns: [
    { name: "Replicas", type: "integer", jsonPath: ".status.readyReplicas" },
    { name: "Health", type: "string", jsonPath: ".status.health" },
    { name: "URL", type: "string", jsonPath: ".spec.accessURL", priority: 1 },
    { name: "ID", type: "string", jsonPath: ".status.proxyID", priority: 1 },
  ],
};
