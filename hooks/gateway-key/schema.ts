import type { Static } from "@sinclair/typebox";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { fixedControlPlaneRef, withRules } from "../../src/controller/update/spec-fields.ts";
import { type Result, statusFields } from "../../src/kube/conditions.ts";
import { fixedField, mayOmit, withDefaults } from "../../src/kube/defaults.ts";
import { GATEWAY_KEY } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { block, count, deletionPolicy, list, objectName, optional, text } from "../../src/kube/schema.ts";
import { ledgerFields, recordsField } from "../../src/ledger/record.ts";
import { podFields, serviceAccountFields } from "../../src/workload/pod-schema.ts";
import { checkServerSpec } from "../../src/workload/server-checks.ts";
import { serviceFields } from "../../src/workload/service.ts";

const DAY = 86_400;
const DEFAULTS = { intervalSeconds: 30 * DAY, gracePeriodSeconds: 3600, consumerWaitSeconds: DAY };
const INTERVAL_RULE = `intervalSeconds must be 0, or at least ${DAY} and more than gracePeriodSeconds`;

const Rotation = withRules(
  block(
    "When the key is replaced, and how long the old one goes on working.",
    {
      intervalSeconds: optional(
        count("The age at which a key is replaced: from one day to one year, or 0 for never.", {
          maximum: 365 * DAY,
          default: DEFAULTS.intervalSeconds,
        }),
      ),
      gracePeriodSeconds: optional(
        count("The least time that a replaced key goes on working.", {
          minimum: 600,
          maximum: 7 * DAY,
          default: DEFAULTS.gracePeriodSeconds,
        }),
      ),
      consumerWaitSeconds: optional(
        count("The most extra time that a replaced key gets while a gateway still uses it.", {
          maximum: 7 * DAY,
          default: DEFAULTS.consumerWaitSeconds,
        }),
      ),
      trigger: optional(text("Each new value that is not empty replaces the key once.", { maxLength: 63 })),
    },
    { default: {} },
  ),
  {
    // The API server also runs this on the block's default, whose fields have no defaults yet.
    rule: `!has(self.intervalSeconds) || self.intervalSeconds == 0 || (self.intervalSeconds >= ${DAY} && self.gracePeriodSeconds < self.intervalSeconds)`,
    message: INTERVAL_RULE,
  },
);

const Gateway = block("Runs a gateway on the key, and restarts it without a gap when the key changes.", {
  image: optional(text("Defaults to the control plane's own image, or the stock image at its version.")),
  replicas: optional(count("The number of pods.", { default: 1 })),
  service: optional(block("The gateway's Service.", serviceFields, { default: {} })),
  serviceAccount: optional(
    block(
      "The pods' ServiceAccount, named `ai-gateway-<name>` by default. Without this block they use the namespace's.",
      serviceAccountFields,
    ),
  ),
  ...podFields,
});
export type Gateway = Static<typeof Gateway>;

export const Spec = block("A key with which a standalone AI Gateway signs in to Coder.", {
  controlPlaneRef: fixedControlPlaneRef,
  secretName: {
    ...objectName(
      "The Secret to create, with the key under `key`. Defaults to `<name>-gateway-key`. It cannot change.",
    ),
    minLength: 1,
  },
  rotation: optional(Rotation),
  gateway: optional(Gateway),
  deletionPolicy: optional(deletionPolicy),
});
export type Spec = Static<typeof Spec>;

export const rotationOf = ({ rotation }: Spec) => ({ ...DEFAULTS, ...rotation });
export const secretRefOf = ({ secretName }: Spec) => ({ name: secretName, key: "key" });

export const CONTAINER = "ai-gateway";
const POD_FIELD = new RegExp(
  String.raw`(?<![\w.])spec\.(?=${Object.keys(Gateway.properties).join("\\b|")}\b)`,
  "g",
);

/** The shared checks of pods name their fields as other kinds have them, directly under `spec`. */
const inGateway = (message: string) => message.replaceAll(POD_FIELD, "spec.gateway.");
export const underGateway = (fault?: Result) => fault && { ...fault, message: inGateway(fault.message) };

const parse = specParser(Spec, (spec) => {
  const { intervalSeconds: interval, gracePeriodSeconds: grace } = rotationOf(spec);
  if (interval !== 0 && (interval < DAY || grace >= interval)) return `spec.rotation: ${INTERVAL_RULE}`;
  const fault = spec.gateway && checkServerSpec(spec.gateway, CONTAINER, ["livenessProbe", "readinessProbe"]);
  return fault && inGateway(fault);
});

const SECRET_SUFFIX = "-gateway-key";
export const defaulted = (object: KubeObject) =>
  withDefaults(object, { secretName: object.metadata.name + SECRET_SUFFIX });
export const parseSpec = (object: KubeObject) => parse(defaulted(object));

const keyFields = {
  id: optional(text("Its ID in Coder.")),
  name: text("Its name in Coder."),
  serial: optional(count("From the Go operator: its number. Dropped at the first sync.")),
};

export const Status = block("What Coder and the cluster hold for this key.", {
  ...statusFields,
  currentKey: optional(
    block("The key in the Secret.", { ...keyFields, issuedAt: optional(text("When it was made.")) }),
  ),
  retiringKeys: optional(
    list(
      "Replaced keys that still work.",
      block("A replaced key.", { ...keyFields, replacedAt: optional(text("When its grace period began.")) }),
    ),
  ),
  lastHandledTrigger: optional(text("The `rotation.trigger` that the current key answers.")),
  nextRotationTime: optional(text("When the schedule replaces the current key.")),
  killSwitchGeneration: optional(
    count("The generation in which the key was found deleted in Coder. No key is made until it changes."),
  ),
  readyReplicas: optional(count("The gateway's pods that are ready.")),
  gatewayURL: optional(text("Where clients in the cluster reach the gateway.")),
  records: recordsField,
  ...ledgerFields,
  pendingKey: optional(
    block("From the Go operator: a key that it was creating. Read once, then dropped.", {
      ...keyFields,
      createAttemptTime: optional(text("When it sent the create.")),
    }),
  ),
  deploymentID: optional(
    text(
      "From the Go operator: Coder's deployment ID, copied from its cleanup record. Read once, then dropped.",
    ),
  ),
});
export type Status = Static<typeof Status>;
export const parseStatus = statusParser(Status);

export const resource: ResourceDefinition = {
  ...GATEWAY_KEY,
  shortName: "cgwkey",
  description: "Keeps an AI Gateway key in a Secret and rotates it, and can run the gateway.",
  spec: mayOmit(Spec, "secretName"),
  rules: [fixedField("secretName", SECRET_SUFFIX)],
  status: Status,
  columns: [
    { name: "Secret", type: "string", jsonPath: ".spec.secretName" },
    { name: "Current", type: "string", jsonPath: ".status.currentKey.name" },
    { name: "Next rotation", type: "string", jsonPath: ".status.nextRotationTime" },
  ],
};
