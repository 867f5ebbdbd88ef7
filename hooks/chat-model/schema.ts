import type { Static } from "@sinclair/typebox";
import { controlPlaneNamespaceOf } from "../../src/controller/control-plane-ref.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import {
  fixedControlPlaneRef,
  groupAccess,
  immutable,
  requiredName,
  trimmed,
  unspaced,
} from "../../src/controller/update/spec-fields.ts";
import { ownStatusFields } from "../../src/controller/update/status-fields.ts";
import { CHAT_MODEL } from "../../src/kube/kinds.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { block, count, deletionPolicy, flag, namespaceName, optional, text } from "../../src/kube/schema.ts";

export const Spec = block("A model that Coder's agents can run, in one organization.", {
  controlPlaneRef: fixedControlPlaneRef,
  organizationName: optional(
    immutable(
      text("The Coder organization. It cannot change.", {
        default: "default",
        maxLength: 32,
        pattern: "^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$",
        hint: "must be letters and digits, with single hyphens between them",
      }),
    ),
  ),
  providerRef: block("The CoderAIProvider that serves the model.", {
    name: requiredName("Its name."),
    namespace: optional(
      namespaceName("Its namespace: this object's, which is the default, or the control plane's."),
    ),
  }),
  model: unspaced("The provider's identifier for the model, such as `gpt-4o`.", 2048),
  displayName: optional(trimmed("The name that users see. Defaults to `model`.", 128)),
  contextLimit: count("The size of the model's context window, in tokens.", { minimum: 1 }),
  compressionThreshold: optional(
    count("The percentage of the context window at which a chat is summarized.", {
      maximum: 100,
      default: 70,
    }),
  ),
  maxOutputTokens: optional(
    count("The most tokens in one answer. Without this field, Coder's value is left alone.", { minimum: 1 }),
  ),
  enabled: optional(flag("Whether Coder offers it.", { default: true })),
  default: optional(flag("Makes it the organization's default model, while it is enabled.")),
  access: optional(groupAccess),
  deletionPolicy: optional(deletionPolicy),
});
export type Spec = Static<typeof Spec>;

export const parseSpec = specParser(Spec, ({ providerRef: { namespace } }, object) =>
  namespace && ![object.metadata.namespace, controlPlaneNamespaceOf(object)].includes(namespace)
    ? "spec.providerRef.namespace: must be this object's namespace or its control plane's"
    : undefined,
);

export const Status = block("What Coder holds for this model.", {
  modelID: optional(text("The model's ID in Coder.")),
  organizationID: optional(text("The ID of the organization that holds it.")),
  isDefault: optional(flag("Whether Coder last showed it as the organization's default.")),
  defaultGeneration: optional(count("The last generation in which it was the default.")),
  ...ownStatusFields,
});
export type Status = Static<typeof Status>;
export const parseStatus = statusParser(Status);

export const resource: ResourceDefinition = {
  ...CHAT_MODEL,
  shortName: "cmodel",
  description: "Manages a model for Coder's agents, on the provider of a CoderAIProvider.",
  spec: Spec,
  status: Status,
  columns: [
    { name: "Organization", type: "string", jsonPath: ".spec.organizationName" },
    { name: "Provider", type: "string", jsonPath: ".spec.providerRef.name" },
    { name: "Model", type: "string", jsonPath: ".spec.model" },
    { name: "Default", type: "boolean", jsonPath: ".status.isDefault" },
    { name: "Enabled", type: "boolean", jsonPath: ".status.enabled" },
  ],
};
