import { activeVersionOf } from "../fake-coder/template-people.ts";
import { coderObject, NAMESPACE } from "../support/manifests.ts";
import { SECOND, World } from "../support/world.ts";

export const KIND = "CoderTemplate";
export const MAIN = 'variable "size" { default = "small" }\n';
export const BROKEN = `${MAIN}output "x" { value = undeclared.x }\n`;

export const sourceOf = (text) => ({ files: { "main.tf": text } });

export const template = (spec = {}, name = "dev", metadata = {}) =>
  coderObject(KIND, name, { controlPlaneRef: { name: "main" }, source: sourceOf(MAIN), ...spec }, metadata);

export const configMap = (name, fields) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: NAMESPACE },
  ...fields,
});

/** A world with a control plane, and short ways to the template `dev`. */
export async function stage(...manifests) {
  const world = await World.withControlPlane({ spec: { allowImports: true } });
  const { coder } = world;
  await world.apply(...manifests);
  return {
    world,
    coder,
    state: () => world.state(KIND, "dev"),
    status: () => world.get(KIND, "dev").status,
    message: () => world.condition(KIND, "dev").message,
    active: () => activeVersionOf(coder, coder.templates[0]),
    edit: (spec) => world.patch(KIND, "dev", { spec }),
    /** Long enough for a change in Coder to be noticed and put right. */
    notice: () => world.run(130 * SECOND),
  };
}
