// Renders Coder's Deployment.
import { posix } from "node:path";
import type { Manifest } from "../../../src/kube/objects.ts";
import type { Deployment } from "../../../src/workload/deployment.ts";
import { renderDeployment } from "../../../src/workload/render.ts";
import type { Spec } from "../schema.ts";
import { identityOf } from "../spec.ts";
import { certificateFiles, coderContainer, CONTAINER, HTTP_LISTENER, HTTPS_LISTENER } from "./container.ts";
import { dataClaimName } from "./data-claim.ts";
import { hasTLS, type ManagedRequest } from "./endpoint.ts";
import { serviceAccountName } from "./rights.ts";
import { DATA_VOLUME } from "./schema.ts";
import { isOnVolume, type Storage } from "./storage.ts";
import { imageOf } from "./version.ts";

/** The API server drops or replaces a zero, so none is sent. */
function probe(settings: Spec["readinessProbe"], byDefault: boolean) {
  const { enabled = byDefault, ...timing } = settings ?? {};
  const given = Object.entries(timing).filter(([, value]) => value);
  return enabled ? { httpGet: { path: "/healthz", port: "http" }, ...Object.fromEntries(given) } : undefined;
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
  const { volumes, volumeMounts } = certificateFiles(spec);
  if (storage.type === "claim") {
    volumes.push({ name: DATA_VOLUME, persistentVolumeClaim: { claimName: dataClaimName(parent) } });
    volumeMounts.push({ name: DATA_VOLUME, mountPath: storage.directory });
  }
  const port = (name: string, containerPort: number) => ({ name, containerPort, protocol: "TCP" });
  const onVolume = isOnVolume(storage);
  const workload = {
    replicas: Math.min(spec.replicas ?? 1, onePod ? 1 : Infinity),
    recreate: onePod,
    annotations,
    init: onVolume ? [restoreDataMode(storage.directory)] : [],
    container: {
      name: CONTAINER,
      image: imageOf(request, spec, deployment),
      ...coderContainer(request, spec).ours,
      ports: [port("http", HTTP_LISTENER), ...(hasTLS(spec) ? [port("https", HTTPS_LISTENER)] : [])],
      readinessProbe: probe(spec.readinessProbe, true),
      livenessProbe: probe(spec.livenessProbe, false),
      volumeMounts,
    },
    pod: {
      serviceAccountName: serviceAccountName(parent, spec),
      securityContext: onVolume ? WRITABLE_VOLUMES : undefined,
      volumes,
    },
  };
  return renderDeployment(identityOf(parent), workload, spec);
}
