// Renders Coder's Deployment.
import { posix } from "node:path";
import type { Manifest } from "../../../src/kube/objects.ts";
import type { Deployment } from "../../../src/workload/deployment.ts";
import { metricsFor } from "../../../src/workload/metrics.ts";
import { renderDeployment } from "../../../src/workload/render.ts";
import { hasTLS, HTTPS_LISTENER } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { identityOf } from "../spec.ts";
import { spreading } from "./availability.ts";
import { certificateFiles, coderContainer, coderSettings, CONTAINER, HTTP_LISTENER } from "./container.ts";
import { dataClaimName } from "./data-claim.ts";
import type { ManagedRequest } from "./endpoint.ts";
import { serviceAccountName } from "./rights.ts";
import { DATA_VOLUME } from "./schema.ts";
import { isOnVolume, type Storage } from "./storage.ts";
import { imageOf } from "./version.ts";

function probe(settings: Spec["readinessProbe"], byDefault: boolean) {
  const { enabled = byDefault, ...timing } = settings ?? {};
  return enabled ? { httpGet: { path: "/healthz", port: "http" }, ...timing } : undefined;
}

/** Without a group, a new volume belongs to root and Coder cannot write to it. */
const WRITABLE_VOLUMES = { fsGroup: 1000, fsGroupChangePolicy: "OnRootMismatch" };

/** `fsGroup` lets the group write to everything on the volume, and PostgreSQL refuses a data directory like that. */
function restoreDataMode(directory: string) {
  // The kubelet would expand `$(NAME)` in the path, and reads `$$` as a dollar sign.
  const data = posix.join(directory, "postgres/data").replaceAll("$", "$$$$");
  return { name: "data-mode", command: ["sh", "-c", '[ ! -d "$1" ] || chmod 700 "$1"', "sh", data] };
}

interface PodChoices {
  deployment?: Deployment;
  storage: Storage;
  /** At most one pod runs, and it stops before the next starts. */
  onePod: boolean;
  /** The checksums that restart the pods. */
  annotations?: Record<string, string>;
}

export function renderPods(request: ManagedRequest, spec: Spec, choices: PodChoices): Manifest {
  const { parent } = request;
  const { deployment, storage, onePod, annotations } = choices;
  const { volumes, volumeMounts, init, env } = certificateFiles(request, spec);
  const { ours } = coderContainer(request, spec);
  const metrics = metricsFor(coderSettings(request, spec));
  if (storage.type === "claim") {
    volumes.push({ name: DATA_VOLUME, persistentVolumeClaim: { claimName: dataClaimName(parent) } });
    volumeMounts.push({ name: DATA_VOLUME, mountPath: storage.directory });
  }
  const port = (name: string, containerPort: number) => ({ name, containerPort, protocol: "TCP" });
  const onVolume = isOnVolume(storage);
  const workload = {
    replicas: Math.min(spec.replicas ?? 1, onePod ? 1 : Infinity),
    strategy: onePod ? { type: "Recreate" } : undefined,
    annotations,
    init: [...(onVolume ? [restoreDataMode(storage.directory)] : []), ...init],
    container: {
      name: CONTAINER,
      image: imageOf(request, spec, deployment),
      ...ours,
      env: [...ours.env, ...env, ...metrics.env],
      ports: [
        port("http", HTTP_LISTENER),
        ...(hasTLS(spec) ? [port("https", HTTPS_LISTENER)] : []),
        ...metrics.ports,
      ],
      readinessProbe: probe(spec.readinessProbe, true),
      livenessProbe: probe(spec.livenessProbe, false),
      volumeMounts,
    },
    pod: {
      serviceAccountName: serviceAccountName(parent, spec),
      securityContext: onVolume ? WRITABLE_VOLUMES : undefined,
      volumes,
      affinity: spreading(parent, spec),
    },
  };
  return renderDeployment(identityOf(parent), workload, spec, request.context.policy);
}
