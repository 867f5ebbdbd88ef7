import { type Static, Type } from "@sinclair/typebox";
import { controlPlaneRef } from "../../src/controller/control-plane-ref.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { duration } from "../../src/kube/duration.ts";
import { PROVISIONER } from "../../src/kube/kinds.ts";
import {
  block,
  count,
  dataKey,
  deletionPolicy,
  flag,
  keyRef,
  list,
  objectName,
  oneOf,
  optional,
  text,
  textMap,
} from "../../src/kube/schema.ts";
import { ledgerFields, recordFields, SecretRef } from "../../src/ledger/record.ts";
import { podFields, serviceAccountFields } from "../../src/workload/pod-schema.ts";
import { WorkspaceAccess } from "../../src/workload/workspace-access.ts";
import { rbacFields } from "../../src/workload/workspace-rights.ts";

const Key = block("The provisioner key in Coder, and its Secret.", {
  secretRef: optional(
    keyRef(
      "A Secret with a key that exists already. The pool then creates and deletes nothing in Coder, and the other " +
        "fields of `key` must be unset.",
      "key",
    ),
  ),
  name: optional(text("The key's name in Coder. Defaults to this object's name.", { maxLength: 128 })),
  naming: optional(
    oneOf(
      ["Exact", "Unique"],
      "`Unique`, the default, appends a mark, so the key never collides, heals by itself after a lost answer " +
        "and rotates without a gap. `Exact` uses the name as given. While this is unset, a key that exists " +
        "keeps its name until it is replaced for another reason.",
    ),
  ),
  secretName: optional(objectName("The Secret to keep the key in. Defaults to `<name>-provisioner-key`.")),
  secretKey: optional(dataKey("The data key in that Secret. Defaults to `key`.")),
  rotateAfter: optional(duration("Replaces the key when it is this old; at least 10 minutes.")),
});

const Autoscaling = block("Sizes the pool from Coder's job queue. `replicas` is then ignored.", {
  minReplicas: optional(
    count("The fewest daemons. Defaults to 1, since Coder skips autostart and autostop while it has none."),
  ),
  maxReplicas: count("The most daemons.", { minimum: 1 }),
  scaleDownDelay: optional(
    duration("How long daemons must be surplus before they stop. Defaults to 5 minutes."),
  ),
  wakeInterval: optional(
    duration(
      "How long a pool stays at zero before it runs one daemon, so that Coder catches up on autostart and " +
        "autostop. Defaults to 10 minutes.",
    ),
  ),
});
export type Autoscaling = Static<typeof Autoscaling>;

export const Spec = block("A pool of provisioner daemons with a key of its own, or one that it is given.", {
  controlPlaneRef,
  organizationName: optional(
    text(
      "The Coder organization. Defaults to `default`, Coder's default one. A given key must be in it, if it is set.",
      { maxLength: 128 },
    ),
  ),
  key: optional(Key),
  tags: optional(
    textMap(
      "The key's tags, which decide the jobs that its daemons take. A change replaces the key. A given key must have exactly these, if they are set.",
    ),
  ),
  replicas: optional(count("The number of daemons.", { default: 1 })),
  autoscaling: optional(Autoscaling),
  image: optional(text("Defaults to the control plane's own image, or the stock image at Coder's version.")),
  terminationGracePeriodSeconds: optional(
    count(
      "How long a stopping daemon may finish its build. Defaults to 600, or with `autoscaling` to 86400, a day. " +
        "With less than a day, an autoscaled pool shrinks only while it is idle.",
    ),
  ),
  serviceAccount: optional(
    block("The pods' ServiceAccount. Its name defaults to `<name>-provisioner`.", serviceAccountFields),
  ),
  rbac: optional(block("What templates that run on this pool may do in Kubernetes.", rbacFields)),
  ...podFields,
  deletionPolicy: optional(deletionPolicy),
});
export type Spec = Static<typeof Spec>;

// The Go operator's status has its own names for the fields that it knew.
const { name, id, traits, ...sharedFields } = recordFields;
const {
  state: _,
  controlPlaneRefName,
  controlPlaneUID,
  coderURL,
  organizationName: _organization,
  organizationID,
  secretRef: _ref,
  ...appliedDetails
} = sharedFields;

const PendingKey = block("Another key that may exist in Coder.", {
  ...Type.Partial(Type.Object(sharedFields)).properties,
  controlPlaneRefName,
  coderURL,
  keyName: name,
  keyID: id,
  tagsHash: traits,
  unpublished: optional(flag("True until the Secret is seen to hold it.")),
});
export type PendingKey = Static<typeof PendingKey>;

const ScaleDownStep = block("A size that the pool will shrink to, unless it needs more before then.", {
  replicas: count("The number of daemons."),
  at: text("When the others will have been surplus for `scaleDownDelay`."),
});
export type ScaleDownStep = Static<typeof ScaleDownStep>;

const ScalingStatus = block("What autoscaling last saw.", {
  pendingJobs: count("Waiting jobs that the key's tags match."),
  runningJobs: count("Running jobs that the key's tags match."),
  scaleDownAt: optional(text("When the next surplus daemon may stop.")),
  scaleDownSteps: optional(list("How the pool will shrink, earliest first.", ScaleDownStep)),
  wakeAt: optional(text("When a pool at zero starts a daemon for Coder's scheduled builds.")),
});
export type ScalingStatus = Static<typeof ScalingStatus>;

const FormerDaemons = block(
  "Tells the daemons of stopped pods, which Coder lists for 3 more minutes, from the rest.",
  {
    replaced: optional(
      block("The pods that a rollout, or a scale to or from zero, replaces.", {
        pods: text("A hash of their template, or `none`."),
        createdUntil: optional(text("When Coder first saw the newest of their daemons, if they had any.")),
        expiresAt: optional(text("When a daemon that Coder still lists counts again.")),
      }),
    ),
    seenUntil: optional(text("The last heartbeat that Coder had seen when no pod was ready any more.")),
  },
);
export type FormerDaemons = Static<typeof FormerDaemons>;

const GivenKey = block("The key of `spec.key.secretRef`, as Coder last identified it.", {
  id: text("Its ID."),
  name: text("Its name."),
  organizationID: text("Its organization's ID."),
  organizationName: optional(
    text("That organization's name, if the control plane's token could look it up."),
  ),
  stoppedAt: optional(text("When a deletion first saw that every pod had been told to stop.")),
  unansweredSince: optional(text("Since when that deletion could not tell whether a build runs.")),
  drained: optional(flag("That deletion no longer waits for builds on it.")),
});
export type GivenKey = Static<typeof GivenKey>;

export const Status = block("What Coder and the cluster hold for this pool.", {
  ...statusFields,
  phase: optional(text("`Ready` with at least one ready pod, otherwise `Pending`.")),
  replicas: optional(count("The pods that exist. Unset while there is no Deployment.")),
  readyReplicas: optional(count("The pods that are ready.")),
  selector: optional(text("The pods' label selector, for the scale subresource.")),
  connectedDaemons: optional(
    count("The daemons that Coder lists on the key, without those of pods that are known to have stopped."),
  ),
  formerDaemons: optional(FormerDaemons),
  autoscaling: optional(ScalingStatus),
  workspaceAccess: optional(WorkspaceAccess),
  provisionerKeyID: optional(text("The ID of the applied key: the one that the Secret holds.")),
  provisionerKeyName: optional(text("Its name in Coder, or that of the given key.")),
  givenKey: optional(GivenKey),
  organizationID,
  organizationName: optional(
    text("The organization of the pool's key, or the one in which it is to be made."),
  ),
  tagsHash: optional(text("A hash of its tags.")),
  controlPlaneRefName: optional(controlPlaneRefName),
  controlPlaneUID,
  controlPlaneURL: optional(coderURL),
  secretRef: optional(SecretRef),
  appliedKey: optional(block("The rest of the applied key's record.", appliedDetails)),
  pendingKeys: optional(
    list("Keys that are about to be made, not yet applied, or not yet confirmed deleted.", PendingKey),
  ),
  ...ledgerFields,
});
export type Status = Static<typeof Status>;

export const resource: ResourceDefinition = {
  ...PROVISIONER,
  shortName: "cprov",
  description: "Runs Coder provisioner daemons, and manages their key in Coder.",
  spec: Spec,
  status: Status,
  columns: [
    { name: "Replicas", type: "integer", jsonPath: ".status.readyReplicas" },
    { name: "Daemons", type: "integer", jsonPath: ".status.connectedDaemons" },
    { name: "Organization", type: "string", jsonPath: ".status.organizationName" },
    { name: "Key", type: "string", jsonPath: ".status.provisionerKeyName" },
    { name: "Phase", type: "string", jsonPath: ".status.phase", priority: 1 },
  ],
  scale: {
    specReplicasPath: ".spec.replicas",
    statusReplicasPath: ".status.replicas",
    labelSelectorPath: ".status.selector",
  },
};
