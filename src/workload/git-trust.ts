// Terraform fetches modules with git. Go reads every file in /etc/ssl/certs, but git reads one bundle only. So an init
// container joins the image's bundle and the mounted CAs into one file.
import type { EnvVar, Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import type { OurPod } from "./render-pod.ts";
import type { Settings } from "./startup/settings.ts";

const NAME = "git-ca-bundle";
const FOLDER = "/etc/ssl/git";
const BUNDLE = { name: "GIT_SSL_CAINFO", value: `${FOLDER}/ca-bundle.crt` };
// A file that lacks a final newline would otherwise run into the next one.
const JOIN = 'for file in "${1%/*}"/*.crt; do cat "$file"; echo; done > "$2"';

interface GitTrust {
  init: NonNullable<OurPod["init"]>;
  env: EnvVar[];
  volumes: Volume[];
  volumeMounts: VolumeMount[];
}

/** `authorities` are the mounts of further CAs in /etc/ssl/certs. A spec that gives git its own bundle is left alone. */
export function gitTrustFor(authorities: readonly VolumeMount[], settings: Settings): GitTrust {
  const [first] = authorities;
  if (!first || settings.variable(BUNDLE.name)) return { init: [], env: [], volumes: [], volumeMounts: [] };
  return {
    init: [{ name: NAME, command: ["sh", "-c", JOIN, "sh", first.mountPath, BUNDLE.value] }],
    env: [BUNDLE],
    // The cluster autoscaler would not drain a node whose pod has an emptyDir on disk.
    volumes: [{ name: NAME, emptyDir: { medium: "Memory" } }],
    volumeMounts: [{ name: NAME, mountPath: FOLDER }],
  };
}
