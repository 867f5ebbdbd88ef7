// What daemons and proxies inherit from their control plane: an image that matches its Coder, and a CA to trust it by.
import type { Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import type { ControlPlane } from "../access/control-plane.ts";
import { CA_VOLUME } from "./pod-checks.ts";
import type { PodSettings } from "./pod-schema.ts";
import { DEFAULT_RELEASE, LATEST_IMAGE, releaseIn, stockImage } from "./release.ts";

/** Until a control plane has reached its Coder, its status would give pods the wrong image and no CA. */
export function isDescribed(plane: ControlPlane): boolean {
  return plane.status?.coderVersion !== undefined;
}

/** Without an image of their own, pods get the control plane's own, or else the stock one at its Coder's version. */
export function imageFor(
  own: string | undefined,
  plane: ControlPlane | undefined,
): { image: string; imagePullSecrets?: PodSettings["imagePullSecrets"] } {
  if (own) return { image: own };
  const { image, imagePullSecrets } = plane?.spec ?? {};
  if (image && image !== LATEST_IMAGE) return { image, imagePullSecrets };
  return { image: stockImage(releaseIn(plane?.status?.coderVersion) ?? DEFAULT_RELEASE), imagePullSecrets };
}

/** What a pod needs to trust its Coder's private CA. Go reads every file in /etc/ssl/certs. */
export function trustFor(plane: ControlPlane | undefined): {
  annotations: Record<string, string>;
  volumes: Volume[];
  volumeMounts: VolumeMount[];
} {
  const bundle = plane?.status?.caBundle;
  if (!bundle) return { annotations: {}, volumes: [], volumeMounts: [] };
  const { key } = bundle;
  // A TLS Secret also holds the private key, so the volume takes only the certificates from it.
  const source =
    bundle.kind === "Secret"
      ? { secret: { secretName: bundle.name, items: [{ key, path: key }] } }
      : { configMap: { name: bundle.name } };
  const name = CA_VOLUME;
  return {
    annotations: { "checksum/coder-ca": bundle.checksum },
    volumes: [{ name, ...source }],
    volumeMounts: [{ name, mountPath: "/etc/ssl/certs/coder-ca.crt", subPath: key, readOnly: true }],
  };
}
