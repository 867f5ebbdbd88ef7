// Manifests as a user would write them, with only what a test cares about filled in.
export const NAMESPACE = "coder";
export const CODER_URL = "https://coder.test";

export function coderObject(kind, name, spec, metadata = {}) {
  return {
    apiVersion: "coder.com/v1alpha1",
    kind,
    metadata: { name, namespace: NAMESPACE, ...metadata },
    spec,
  };
}

/** A Secret whose owner allows it to go to `destinations`. */
export function credential(name, stringData, destinations = CODER_URL, namespace = NAMESPACE) {
  const metadata = {
    name,
    namespace,
    labels: { "coder.com/credential": "true" },
    annotations: { "coder.com/credential-destinations": destinations },
  };
  return { apiVersion: "v1", kind: "Secret", metadata, type: "Opaque", stringData };
}

export function plainSecret(name, stringData, namespace = NAMESPACE) {
  return { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, type: "Opaque", stringData };
}

/** An external control plane, after the Secret `<name>-token` with its token. */
export function externalPlane({ name = "main", url = CODER_URL, token, namespace = NAMESPACE, spec = {} }) {
  const external = { url, tokenSecretRef: { name: `${name}-token` } };
  return [
    credential(`${name}-token`, { token }, new URL(url).origin, namespace),
    coderObject("CoderControlPlane", name, { external, ...spec }, { namespace }),
  ];
}

export function provisioner(name = "p", spec = {}, metadata = {}) {
  return coderObject("CoderProvisioner", name, { controlPlaneRef: { name: "main" }, ...spec }, metadata);
}

export const cleanup = {
  apiVersion: "coder.com/v1alpha1",
  kind: "CoderCleanup",
  metadata: { name: "cluster" },
};
