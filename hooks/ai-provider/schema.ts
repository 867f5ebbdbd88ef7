import type { Static } from "@sinclair/typebox";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import {
  fixedControlPlaneRef,
  httpURL,
  immutable,
  LOWER_NAME,
  LOWER_NAME_HINT,
  secretRef,
  withRules,
} from "../../src/controller/update/spec-fields.ts";
import { changeTokenFields, updatableStatusFields } from "../../src/controller/update/status-fields.ts";
import { mayOmit, withDefaults } from "../../src/kube/defaults.ts";
import { AI_PROVIDER } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser } from "../../src/kube/parse.ts";
import { block, deletionPolicy, flag, oneOf, optional, text } from "../../src/kube/schema.ts";

const MAX_NAME_LENGTH = 63;
/** Coder looks such a name up as an ID. */
const UUID_LIKE = "^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})$";
const KEYLESS_TYPES = ["bedrock", "copilot"];
const DEFAULT_URLS = new Map([
  ["openai", "https://api.openai.com/v1"],
  ["anthropic", "https://api.anthropic.com"],
]);
const REGION = "[a-z]{2,4}(-[a-z]+)+-[0-9]+";
const AWS_ENDPOINT = `^https://(vpce-[a-z0-9-]+[.])?bedrock-(runtime|runtime-fips|mantle)[.]${REGION}[.]((vpce[.])?amazonaws[.]com([.]cn)?|api[.]aws)(/|$)`;

const COMPLAINTS = {
  name: `${LOWER_NAME_HINT}, and at most ${MAX_NAME_LENGTH} long`,
  uuid: "must not look like a UUID, since Coder would take it for an ID",
  bedrock: "is required for type bedrock, and allowed for no other",
  apiKey: "is not allowed for types bedrock and copilot, which take no API key",
  models: "needs model and smallFastModel, unless its protocol is mantle",
  ambient:
    "must be a Bedrock endpoint of AWS, since without bedrock.accessKey Coder signs with its own AWS identity",
};

const model = (description: string) =>
  optional(text(description, { maxLength: 2048, pattern: "^[!-~]+$", hint: "must be ASCII without spaces" }));

const Bedrock = block("The settings of type `bedrock`.", {
  region: text("The AWS region.", {
    maxLength: 32,
    pattern: `^${REGION}$`,
    hint: "must be an AWS region, such as us-east-1",
  }),
  protocol: optional(
    oneOf(["invoke-model", "mantle"], "How Coder calls Bedrock. Defaults to `invoke-model`."),
  ),
  model: model("The main model. Required for `invoke-model`."),
  smallFastModel: model("The model for light work. Required for `invoke-model`."),
  roleARN: optional(
    text("An IAM role that Coder assumes. Its trust policy needs `status.externalID`.", {
      maxLength: 2048,
      pattern: "^arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+$",
      hint: "must be the ARN of an IAM role",
    }),
  ),
  accessKey: optional(
    block(
      "An AWS access key. Its Secrets must allow the origin of `baseURL` and, with `roleARN`, that of the " +
        "region's STS. Without it, Coder uses its own AWS identity.",
      { idSecretRef: secretRef("The access key ID."), secretRef: secretRef("The secret access key.") },
    ),
  ),
});
export type Bedrock = Static<typeof Bedrock>;

const TYPES = [
  "openai",
  "anthropic",
  "azure",
  "bedrock",
  "copilot",
  "google",
  "openai-compat",
  "openrouter",
  "vercel",
] as const;

export const Spec = withRules(
  block("An AI provider in Coder, under this object's name.", {
    controlPlaneRef: fixedControlPlaneRef,
    type: immutable(oneOf([...TYPES], "The provider's API. It cannot change.")),
    baseURL: httpURL(
      "Where Coder sends requests, and so the key. Types `openai` and `anthropic` default to their own APIs, and the others need it.",
    ),
    displayName: optional(
      text("The name that Coder shows. Defaults to this object's name.", { maxLength: 128 }),
    ),
    icon: optional(text("The URL or path of an icon.", { maxLength: 2048 })),
    enabled: optional(flag("Whether Coder uses it.", { default: true })),
    apiKeySecretRef: optional(
      secretRef(
        "The API key. The Secret must allow the origin of `baseURL`. Without it, the provider has no key. Types `bedrock` and `copilot` take none.",
      ),
    ),
    bedrock: optional(
      withRules(Bedrock, {
        rule: "(has(self.protocol) && self.protocol == 'mantle') || (has(self.model) && has(self.smallFastModel))",
        message: COMPLAINTS.models,
      }),
    ),
    deletionPolicy: optional(deletionPolicy),
  }),
  {
    rule: `has(self.baseURL) || self.type in ${JSON.stringify([...DEFAULT_URLS.keys()])}`,
    message: "baseURL is required for this type",
  },
  { rule: "has(self.bedrock) == (self.type == 'bedrock')", message: `bedrock ${COMPLAINTS.bedrock}` },
  {
    rule: `!has(self.apiKeySecretRef) || !(self.type in ${JSON.stringify(KEYLESS_TYPES)})`,
    message: `apiKeySecretRef ${COMPLAINTS.apiKey}`,
  },
  {
    rule: `!has(self.bedrock) || has(self.bedrock.accessKey) || !has(self.baseURL) || self.baseURL.matches('${AWS_ENDPOINT}')`,
    message: `baseURL ${COMPLAINTS.ambient}`,
  },
);
export type Spec = Static<typeof Spec>;

/** Repeats the CEL rules, in case the API server did not apply them. */
const parse = specParser(Spec, (spec, { metadata: { name } }) => {
  const { type, baseURL, bedrock, apiKeySecretRef } = spec;
  if (name.length > MAX_NAME_LENGTH || !name.match(LOWER_NAME)) return `metadata.name: ${COMPLAINTS.name}`;
  if (name.match(UUID_LIKE)) return `metadata.name: ${COMPLAINTS.uuid}`;
  if (Boolean(bedrock) !== (type === "bedrock")) return `spec.bedrock: ${COMPLAINTS.bedrock}`;
  if (apiKeySecretRef && KEYLESS_TYPES.includes(type)) return `spec.apiKeySecretRef: ${COMPLAINTS.apiKey}`;
  if (!bedrock) return undefined;
  const { protocol, model, smallFastModel, accessKey } = bedrock;
  if (protocol !== "mantle" && !(model && smallFastModel)) return `spec.bedrock: ${COMPLAINTS.models}`;
  return accessKey || baseURL.match(AWS_ENDPOINT) ? undefined : `spec.baseURL: ${COMPLAINTS.ambient}`;
});

export function parseSpec(object: KubeObject) {
  const baseURL = DEFAULT_URLS.get((object.spec as Partial<Spec> | undefined)?.type ?? "");
  return parse(withDefaults(object, baseURL ? { baseURL } : {}));
}

export const Status = block("What Coder holds for this provider.", {
  providerID: optional(text("The provider's ID in Coder.")),
  externalID: optional(text("The external ID with which Coder assumes `bedrock.roleARN`.")),
  ...updatableStatusFields,
  credential: optional(
    block("From the Go operator: the key that it had sent. Read once, then dropped.", {
      ...changeTokenFields,
      keyID: optional(text("The key's ID in Coder.")),
      resendAttemptTime: optional(text("Set while it was sending another.")),
    }),
  ),
});

export const resource: ResourceDefinition = {
  ...AI_PROVIDER,
  shortName: "caip",
  description: "Manages an AI provider in Coder, with its key from a Secret.",
  spec: mayOmit(Spec, "baseURL"),
  status: Status,
  rules: [
    {
      rule: `size(self.metadata.name) <= ${MAX_NAME_LENGTH} && self.metadata.name.matches('${LOWER_NAME}')`,
      message: `metadata.name ${COMPLAINTS.name}`,
    },
    { rule: `!self.metadata.name.matches('${UUID_LIKE}')`, message: `metadata.name ${COMPLAINTS.uuid}` },
  ],
  columns: [
    { name: "Type", type: "string", jsonPath: ".spec.type" },
    { name: "Enabled", type: "boolean", jsonPath: ".status.enabled" },
  ],
};
