// On OpenShift the platform chooses a pod's user and groups, and refuses a pod that asks for others.
import type { PodSettings } from "./pod-schema.ts";
import { covers, mainSettings } from "./pod-template.ts";
import type { OurPod } from "./render-pod.ts";

const NO_IDS = { runAsUser: undefined, runAsGroup: undefined, fsGroup: undefined };

/** Only user 1000 can write to the image's home folder, and Coder exits if it cannot make its folders there. */
const WRITTEN_FOLDERS = [
  { name: "coder-home-cache", mountPath: "/home/coder/.cache" },
  { name: "coder-home-config", mountPath: "/home/coder/.config" },
];

/** IDs that the spec itself gives are laid over the result, and so stay. */
export function forPlatformUser(ours: OurPod, settings: PodSettings): OurPod {
  const { container, pod } = ours;
  const mounts = container.volumeMounts ?? [];
  const mounted = [...mounts, ...mainSettings(settings).volumeMounts];
  const scratch = WRITTEN_FOLDERS.filter(({ mountPath }) => !covers(mounted, mountPath));
  return {
    ...ours,
    container: { ...container, volumeMounts: [...scratch, ...mounts] },
    pod: {
      ...pod,
      securityContext: { ...pod?.securityContext, ...NO_IDS },
      volumes: [...scratch.map(({ name }) => ({ name, emptyDir: {} })), ...(pod?.volumes ?? [])],
    },
  };
}
