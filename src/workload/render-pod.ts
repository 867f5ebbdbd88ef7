// Renders a pod template in three layers: what the kind asks for, the spec's single fields, and its `podTemplate`.
import type { Container, PodSpec, PodTemplateSpec, SecurityContext } from "kubernetes-types/core/v1.js";
import type { Policy } from "../controller/hook.ts";
import { merged } from "../kube/merged.ts";
import { normalize } from "./normalize.ts";
import { overlay } from "./overlay.ts";
import { forPlatformUser } from "./platform-user.ts";
import type { PodSettings } from "./pod-schema.ts";
import { mainEntry, templateOf } from "./pod-template.ts";
import { uniqueEnv } from "./unique-env.ts";

// Coder's image runs as 1000:1000.
const RESTRICTED_POD = {
  runAsNonRoot: true,
  runAsUser: 1000,
  runAsGroup: 1000,
  seccompProfile: { type: "RuntimeDefault" },
};
const RESTRICTED_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

export interface OurPod {
  /** Our pod annotations, such as checksums that roll the pods. */
  annotations?: Record<string, string>;
  container: Container;
  /** These run before the container, with its image, resources, security settings and mounts. */
  init?: Pick<Container, "name" | "command">[];
  pod?: Omit<PodSpec, "containers">;
}

function mainContainer(ours: Container, settings: PodSettings): Container {
  const withFields: Container = merged(ours, {
    resources: settings.resources as Container["resources"],
    securityContext: { ...RESTRICTED_CONTAINER, ...settings.securityContext },
    volumeMounts: [...(ours.volumeMounts ?? []), ...(settings.volumeMounts ?? [])],
    args: [...(ours.args ?? []), ...(settings.extraArgs ?? [])],
    env: [...(ours.env ?? []), ...(settings.extraEnv ?? [])],
  });
  const container = overlay(withFields, mainEntry(settings)[1]);
  return { ...container, env: uniqueEnv(container.env ?? []) };
}

/** A container that asks for privileges gets none of our settings, which would take them away again. */
function restricted(own: SecurityContext = {}): SecurityContext {
  const wantsMore =
    own.privileged || own.capabilities?.add || own.runAsUser === 0 || own.runAsNonRoot === false;
  return wantsMore ? own : overlay<SecurityContext>(RESTRICTED_CONTAINER, own);
}

function addedContainers(given: readonly Container[] = []): Container[] {
  return given
    .filter(({ image }) => image)
    .map((each) => ({
      ...each,
      securityContext: restricted(each.securityContext),
      env: uniqueEnv(each.env ?? []),
    }));
}

/** The kubelet does not start a container as user 0 under `runAsNonRoot`, which is our default for the pod. */
function allowingRoot(pod: PodSpec): PodSpec {
  const allow = (container: Container): Container => {
    const { runAsUser, runAsNonRoot } = merged(pod.securityContext, container.securityContext);
    return runAsUser === 0 && runAsNonRoot
      ? { ...container, securityContext: { runAsNonRoot: false, ...container.securityContext } }
      : container;
  };
  return { ...pod, initContainers: pod.initContainers?.map(allow), containers: pod.containers.map(allow) };
}

export function renderPod(
  selector: Record<string, string>,
  wanted: OurPod,
  settings: PodSettings,
  policy: Policy,
): PodTemplateSpec {
  const ours = policy.platformUserIDs ? forPlatformUser(wanted, settings) : wanted;
  const { init = [], pod } = ours;
  const { metadata, spec } = templateOf(settings);
  const { containers, initContainers, ...podOverlay } = spec;
  const main = mainContainer(ours.container, settings);
  const { image, imagePullPolicy, resources, securityContext } = main;
  // Such a path needs variables that our init containers do not have.
  const volumeMounts = main.volumeMounts?.filter(({ subPathExpr }) => !subPathExpr);
  // `checkPodSettings` has checked these against Kubernetes' types.
  const given = settings as Partial<PodSpec>;
  const pullSecrets = [...(pod?.imagePullSecrets ?? []), ...(settings.imagePullSecrets ?? [])];
  const withFields: PodSpec = merged(pod, {
    securityContext: { ...RESTRICTED_POD, ...pod?.securityContext, ...settings.podSecurityContext },
    imagePullSecrets: [...new Map(pullSecrets.map((secret) => [secret.name, secret])).values()],
    nodeSelector: settings.nodeSelector,
    tolerations: given.tolerations,
    affinity: pod?.affinity ? { ...pod.affinity, ...given.affinity } : given.affinity,
    topologySpreadConstraints: given.topologySpreadConstraints,
    volumes: [...(pod?.volumes ?? []), ...(settings.volumes ?? [])],
    initContainers: [
      ...init.map((each) => ({ ...each, image, imagePullPolicy, resources, securityContext, volumeMounts })),
      ...addedContainers(initContainers),
    ],
    containers: [main, ...addedContainers(containers)],
  });
  return normalize({
    metadata: {
      labels: { ...settings.podLabels, ...metadata?.labels, ...selector },
      annotations: { ...settings.podAnnotations, ...metadata?.annotations, ...ours.annotations },
    },
    spec: allowingRoot(overlay(withFields, podOverlay)),
  });
}
