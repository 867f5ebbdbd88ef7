// The AI providers that Coder creates from its own settings. It exits at start if a stored one of that name differs.
import type { Static } from "@sinclair/typebox";
import { block, flag, optional, text } from "../../kube/schema.ts";
import { option, type Settings } from "./settings.ts";

export const SeededProvider = block("A provider that Coder's settings seed.", {
  name: optional(text("Its name. Left out if only the kubelet knows it, and then it could be any.")),
  setting: text("The flag or variable that seeds it."),
  uncertain: optional(flag("The setting cannot be read from here, and may seed nothing.")),
});
export type SeededProvider = Static<typeof SeededProvider>;

const PREFIXES = ["ai-gateway", "aibridge"];
/** The options that seed a provider of a fixed name. A model or a base URL for OpenAI or Anthropic alone seeds none. */
const FIXED_NAMES = {
  openai: ["openai-key"],
  anthropic: [
    "anthropic-key",
    "bedrock-base-url",
    "bedrock-region",
    "bedrock-access-key",
    "bedrock-access-key-secret",
  ],
};
const CONFIG_FILE = option("config", { env: "CODER_CONFIG_PATH", short: "c" });
const NUMBERED = /^(CODER_(?:AI_GATEWAY|AIBRIDGE)_PROVIDER_\d+_)TYPE$/;
/** Coder exits on any other name, and any other text could be a secret that was stored under the wrong key. */
const PROVIDER_NAME = /^(?=.{1,63}$)[a-z0-9]+(-[a-z0-9]+)*$/;

function withFixedNames(settings: Settings): SeededProvider[] {
  return Object.entries(FIXED_NAMES).flatMap(([name, options]) => {
    const flags = PREFIXES.flatMap((prefix) => options.map((each) => `${prefix}-${each}`));
    const setting = flags.map((each) => settings.get(option(each))).find((each) => each && each.value !== "");
    return setting ? { name, setting: setting.name } : [];
  });
}

/** A numbered provider needs a TYPE, which is also its name unless it has a NAME. */
function numbered(settings: Settings): SeededProvider[] {
  return [...settings.environment.keys()].sort().flatMap((variable): SeededProvider | [] => {
    const prefix = NUMBERED.exec(variable)?.[1];
    const setting = prefix && (settings.variable(`${prefix}NAME`) ?? settings.variable(variable));
    if (!setting) return [];
    if (setting.value === undefined) return { setting: setting.name, uncertain: true };
    return PROVIDER_NAME.test(setting.value) ? { name: setting.value, setting: setting.name } : [];
  });
}

/** Of all these settings, a configuration file can hold only Bedrock's region and URL. */
function fromConfigFile(settings: Settings): SeededProvider[] {
  const file = settings.get(CONFIG_FILE);
  return file ? [{ name: "anthropic", setting: file.name, uncertain: true }] : [];
}

export function seededProviders(settings: Settings): SeededProvider[] {
  return [...withFixedNames(settings), ...numbered(settings), ...fromConfigFile(settings)];
}
