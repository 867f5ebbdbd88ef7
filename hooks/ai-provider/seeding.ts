// Coder can seed providers from its own settings, and refuses to start if a stored one of that name differs.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { stalled, type Verdict } from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";

const env = (rest: string) => new RegExp(`^CODER_(AI_GATEWAY|AIBRIDGE)_(${rest})$`, "i");
const option = (rest: string) => new RegExp(`^--(ai-gateway|aibridge)-(${rest})(=|$)`, "i");

/** An entry without a name reserves every name. */
const SEEDS = [
  { name: "openai", variable: env("OPENAI_KEY"), argument: option("openai-key") },
  {
    name: "anthropic",
    variable: env("ANTHROPIC_KEY|BEDROCK_.*"),
    argument: option("anthropic-key|bedrock-[^=]*"),
  },
  { name: "anthropic", variable: /^CODER_CONFIG_PATH$/i, argument: /^(--config(=|$)|-c)/i },
  // What `$(…)` expands to is known only to the kubelet.
  { name: undefined, variable: env("PROVIDER_.*"), argument: /\$\(/ },
];

/** Names the field, and never an argument, which may hold a key. */
function seedingField(name: string, { extraEnv = [], extraArgs = [] }: NonNullable<ControlPlane["spec"]>) {
  const seeds = SEEDS.filter((seed) => (seed.name ?? name) === name);
  const variable = extraEnv.findIndex((each) => seeds.some((seed) => seed.variable.test(each.name)));
  if (variable >= 0) return `spec.extraEnv[${variable}]`;
  const argument = extraArgs.findIndex((each) => seeds.some((seed) => seed.argument.test(each)));
  return argument >= 0 ? `spec.extraArgs[${argument}]` : undefined;
}

export function checkNewName({ metadata: { name } }: KubeObject, plane: ControlPlane): Verdict | undefined {
  const field = seedingField(name, plane.spec ?? {});
  if (!field) return undefined;
  return stalled(
    "NameReservedByEnv",
    `${field} of control plane ${plane.metadata.name} can seed a provider named ${name}, and Coder would not start ` +
      "with another of that name. Remove that setting, or use a name that it cannot seed.",
  );
}
