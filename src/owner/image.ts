import type { ControlPlane } from "../access/control-plane.ts";
import { CA_VOLUME } from "../kube/pod-checks.ts";
import type { Volume, VolumeMount } from "../kube/pod-schema.ts";

const STOCK_REPOSITORY = "ghcr.io/coder/coder";
export const STOCK_IMAGE = `${STOCK_REPOSITORY}:latest`;

/** Until a control plane has reached its Coder, its status would give pods the wrong image and no CA. */
export function isDescribed(plane: ControlPlane): boolean {
  return plane.status?.coderVersion !== undefined;
}

/** Daemons and proxies must match their Coder, so unless it runs an image of its own they get the stock one at its version. */
export function imageFor(plane: ControlPlane | undefined): string {
  const own = plane?.spec?.image;
  if (own && own !== STOCK_IMAGE) return own;
  // Only releases have images. The version is Coder's own text, so it must match in full.
  const release = /^(v\d+\.\d+\.\d+(?:-rc\.\d+)?)(?:\+[\w.]+)?$/.exec(plane?.status?.coderVersion ?? "")?.[1];
  return release ? `${STOCK_REPOSITORY}:${release}` : STOCK_IMAGE;
}

/** What a pod needs to trust its Coder's private CA. Go reads every file in /etc/ssl/certs. */
export function trustFor(plane: ControlPlane | undefined): {
  annotations: Record<string, string>;
  volumes: Volume[];
  volumeMounts: VolumeMount[];
} {
  const bundle = plane?.status?.caBundle;
  if (!bundle) return { annotations: {}, volumes: [], volumeMounts: [] };
  const name = CA_VOLUME;
  return {
    annotations: { "checksum/coder-ca": bundle.checksum },
    volumes: [{ name, configMap: { name: bundle.name } }],
    volumeMounts: [{ name, mountPath: "/etc/ssl/certs/coder-ca.crt", subPath: bundle.key, readOnly: true }],
  };
}
