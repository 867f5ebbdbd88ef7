// What daemons and proxies inherit from their control plane: an image that matches its Coder, and a CA to trust it by.
import type { Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import type { ControlPlane } from "../access/control-plane.ts";
import { CA_VOLUME } from "./pod-checks.ts";
import type { PodSettings } from "./pod-schema.ts";
import { covers, mainSettings } from "./pod-template.ts";
import { DEFAULT_RELEASE, LATEST_IMAGE, releaseIn, stockImage } from "./release.ts";
import { CERTS } from "./tls.ts";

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

interface Trust {
  annotations: Record<string, string>;
  volumes: Volume[];
  volumeMounts: VolumeMount[];
  /** Those of the mounts that may be the CA of other servers than Coder. */
  authorities: VolumeMount[];
}

/** A Secret may also hold a private key, so the volume takes only the certificates from it. */
const oneKeyOf = ({ name, key }: { name: string; key: string }) => ({
  secret: { secretName: name, items: [{ key, path: key }] },
});
const mountOf = (name: string, key: string) => ({
  name,
  mountPath: `${CERTS}/${name}.crt`,
  subPath: key,
  readOnly: true,
});

/** What a pod needs to trust its Coder's private CA, and the CAs that its Coder trusts. Go reads every file in /etc/ssl/certs. */
export function trustFor(plane: ControlPlane | undefined, settings: PodSettings): Trust {
  const { caBundle, companyCAs = [] } = plane?.status ?? {};
  // A container does not start if a file is to be mounted inside a read-only volume, such as a ConfigMap of CAs.
  const inherited = covers(mainSettings(settings).volumeMounts, CERTS) ? [] : companyCAs;
  const company = inherited.map((file, index) => ({ ...file, volume: `${CA_VOLUME}-company-${index}` }));
  const trust: Trust = {
    annotations:
      company.length > 0 ? { "checksum/company-cas": company.map(({ checksum }) => checksum).join() } : {},
    volumes: company.map((file) => ({ name: file.volume, ...oneKeyOf(file) })),
    volumeMounts: company.map(({ volume, key }) => mountOf(volume, key)),
    authorities: company.map(({ volume, key }) => mountOf(volume, key)),
  };
  if (!caBundle) return trust;
  const source = caBundle.kind === "Secret" ? oneKeyOf(caBundle) : { configMap: { name: caBundle.name } };
  const mount = mountOf(CA_VOLUME, caBundle.key);
  // Unless a person named it, the bundle is only the certificate of a managed Coder.
  const isNamed = plane?.spec?.external || caBundle.kind !== "Secret";
  return {
    annotations: { "checksum/coder-ca": caBundle.checksum, ...trust.annotations },
    volumes: [{ name: CA_VOLUME, ...source }, ...trust.volumes],
    volumeMounts: [mount, ...trust.volumeMounts],
    authorities: [...(isNamed ? [mount] : []), ...trust.authorities],
  };
}
