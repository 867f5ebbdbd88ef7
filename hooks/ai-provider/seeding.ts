// Refuses the names of providers that a managed Coder seeds from its settings. The control plane's status lists them.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { SeededProvider } from "../../src/workload/startup/seeded-providers.ts";

function reserved(name: string, plane: ControlPlane, { setting, uncertain }: SeededProvider): Result {
  return stalled(
    "NameReservedByEnv",
    `${setting} on control plane ${plane.metadata.name} ${uncertain ? "may seed" : "seeds"} a provider named ${name}, ` +
      "and Coder would not start with another of that name. Remove that setting, or use another name.",
  );
}

/** Applies to a provider that exists too: any update of its URL or key would make it differ from the seed. */
export function checkSeeded({ metadata: { name } }: KubeObject, plane: ControlPlane): Result | undefined {
  const seed = plane.status?.seededProviders?.find((each) => each.name === name && !each.uncertain);
  return seed && reserved(name, plane, seed);
}

/** A create or an import is refused even if the name only may be seeded. The settings of an external Coder cannot be seen. */
export function checkNewName({ metadata: { name } }: KubeObject, plane: ControlPlane): Result | undefined {
  if (plane.spec?.external) return undefined;
  const { seededProviders, observedGeneration } = plane.status ?? {};
  if (!seededProviders || observedGeneration !== plane.metadata.generation) {
    const message = `Control plane ${plane.metadata.name} has not yet said which providers its settings seed.`;
    return reconciling("ControlPlaneNotReady", message);
  }
  const seed = seededProviders.find((each) => (each.name ?? name) === name);
  return seed && reserved(name, plane, seed);
}
