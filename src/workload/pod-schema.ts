// The pod settings that kinds with a Deployment share.
import { type Static, type TObject, Type } from "@sinclair/typebox";
import { block, flag, list, objectName, optional, passedOn, text, textMap } from "../kube/schema.ts";
import { QUANTITY_PATTERN } from "./type-rules.ts";

const keySelector = (source: string) =>
  block(`A key of a ${source} in this namespace.`, {
    name: optional(text(`The ${source}'s name.`)),
    key: text("The data key."),
    optional: optional(flag("Lets the pod start without it.")),
  });

const EnvVar = block("An environment variable.", {
  name: text("Its name.", { minLength: 1 }),
  value: optional(text("Its value. `$(NAME)` expands to an earlier variable.")),
  valueFrom: optional(
    passedOn("Where its value comes from, as in a Pod.", {
      secretKeyRef: optional(keySelector("Secret")),
      configMapKeyRef: optional(keySelector("ConfigMap")),
    }),
  ),
});

export const Quantity = Type.Union(
  [
    Type.Number({ minimum: 0 }),
    Type.String({
      maxLength: 64,
      pattern: QUANTITY_PATTERN,
    }),
  ],
  // Not int-or-string, which would refuse `cpu: 0.5`.
  { "x-kubernetes-preserve-unknown-fields": true, hint: "must be a quantity such as 500m or 1Gi" },
);
const quantities = (description: string) => optional(Type.Record(Type.String(), Quantity, { description }));

const Volume = passedOn("A volume, as in a Pod.", { name: text("Its name.") });

const VolumeMount = passedOn("A volume mount, as in a Pod.", {
  name: text("The volume's name."),
  mountPath: text("Where it appears."),
});

export const podFields = {
  extraArgs: optional(list("Arguments added after ours.", Type.String())),
  extraEnv: optional(list("Environment variables added after ours, in this order.", EnvVar)),
  resources: optional(
    passedOn("The container's compute resources.", {
      requests: quantities("What is reserved for it."),
      limits: quantities("What it may use at most."),
    }),
  ),
  imagePullSecrets: optional(
    list("Secrets for pulling the image.", Type.Object({ name: optional(text("The Secret's name.")) })),
  ),
  podLabels: optional(textMap("Labels for the pods. They cannot replace the selector's.")),
  podAnnotations: optional(textMap("Annotations for the pods.")),
  nodeSelector: optional(textMap("Labels that a pod's node must have.")),
  tolerations: optional(list("Taints that the pods tolerate.", passedOn("A toleration, as in a Pod."))),
  affinity: optional(passedOn("The pods' affinity, as in a Pod.")),
  topologySpreadConstraints: optional(list("How the pods spread.", passedOn("A constraint, as in a Pod."))),
  volumes: optional(list("Further volumes.", Volume)),
  volumeMounts: optional(list("Where the container mounts them.", VolumeMount)),
  securityContext: optional(
    passedOn('Container settings, laid over defaults that meet Pod Security "restricted".'),
  ),
  podSecurityContext: optional(
    passedOn('Pod settings, laid over defaults that meet Pod Security "restricted".'),
  ),
  podTemplate: optional(
    passedOn(
      "A pod template, laid over the one that is rendered: sidecars, init containers, `envFrom`, a priority class and the rest.",
    ),
  ),
};
export type PodSettings = Static<TObject<typeof podFields>>;

export const serviceAccountFields = {
  name: optional(objectName("The ServiceAccount that the pods run as.")),
  disableCreate: optional(flag("Uses a ServiceAccount that exists already.")),
  labels: optional(textMap("Labels for the ServiceAccount.")),
  annotations: optional(textMap("Annotations for the ServiceAccount, such as a cloud identity.")),
};
export type ServiceAccountSettings = Static<TObject<typeof serviceAccountFields>>;
