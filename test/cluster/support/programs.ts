// Finds the programs that a cluster needs, or installs them from conda-forge.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const REPO = fileURLToPath(new URL("../../../", import.meta.url));
export const CACHE = join(REPO, ".cache");

const PREFIX = join(CACHE, "kubernetes");
const PACKAGES = {
  etcd: "etcd",
  "kube-apiserver": "kubernetes-server=1.34",
  "kube-controller-manager": "kubernetes-server=1.34",
  kubectl: "kubernetes-client=1.34",
  helm: "kubernetes-helm",
  openssl: "openssl",
};

/** What is installed here comes last, so a program on PATH wins. */
export const PATH = [process.env.PATH, join(PREFIX, "bin")].join(delimiter);

export const isFound = (program: string) =>
  PATH.split(delimiter).some((folder) => existsSync(join(folder, program)));
const missing = () => Object.keys(PACKAGES).filter((program) => !isFound(program));

/** Why no cluster can start on this machine, if none can. */
export function whyNoCluster(): string | undefined {
  if (missing().length === 0 || isFound("micromamba")) return undefined;
  return `${missing().join(", ")} not found on PATH, and no micromamba to install with`;
}

export async function installPrograms(): Promise<void> {
  const obstacle = whyNoCluster();
  if (obstacle) throw new Error(obstacle);
  if (missing().length === 0) return;
  await installFromCondaForge(PREFIX, [...new Set(Object.values(PACKAGES))]);
}

export async function installFromCondaForge(prefix: string, packages: string[]): Promise<void> {
  console.log(`Installing ${packages.join(", ")} from conda-forge into ${prefix}`);
  const options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  await promisify(execFile)("micromamba", ["create", ...options, ...packages]);
}
