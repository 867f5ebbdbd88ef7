import type { Settings } from "../settings.ts";
import { type Body, say, type Validation } from "./protocol.ts";

export const NAME_PATTERN = "^[a-z0-9]+(-[a-z0-9]+)*$";
export const isProviderName = (name: string) => new RegExp(NAME_PATTERN).test(name);
export const takesBedrockSettings = (type: string) => type === "anthropic" || type === "bedrock";

const TYPES = [
  "openai",
  "anthropic",
  "azure",
  "bedrock",
  "copilot",
  "google",
  "openai-compat",
  "openrouter",
  "vercel",
];

type Check = [field: string, broken: unknown, detail: string];

function refuse(checks: Check[]): void {
  const validations: Validation[] = checks
    .filter(([, broken]) => broken)
    .map(([field, , detail]) => ({ field, detail }));
  if (validations.length > 0) throw say(400, "Invalid AI provider request.", { validations });
}

function baseURLChecks(text: string): Check[] {
  const url = URL.parse(text);
  const scheme = url?.host ? url.protocol.slice(0, -1) : undefined;
  return [
    ["base_url", !text, "base_url is required"],
    ["base_url", text && !scheme, "base_url must be an absolute URL (e.g. https://api.example.com/)"],
    [
      "base_url",
      scheme && !/^https?$/.test(scheme),
      `base_url scheme must be http or https, got "${scheme}"`,
    ],
  ];
}

const keyChecks = (field: string, subject: string, key: string): Check[] => [
  [field, key === "", `${subject} must not be empty`],
  [field, key !== key.trim(), `${subject} must not contain leading or trailing whitespace`],
];

function bedrockChecks(bedrock: Body | undefined, { bedrockNeedsModels }: Settings): Check[] {
  if (!bedrock) return [];
  const protocol = bedrock.protocol || "invoke-model";
  const needsModels = bedrockNeedsModels && protocol === "invoke-model";
  const isRole = /^arn:[\w-]+:iam::\d+:role\/.+/.test(bedrock.role_arn);
  return [
    ...["model", "small_fast_model"].map((name): Check => [
      `settings.${name}`,
      needsModels && !bedrock[name],
      `${name} is required for the invoke-model protocol`,
    ]),
    [
      "settings.region",
      protocol === "mantle" && !bedrock.region,
      "region is required for the mantle protocol",
    ],
    ["settings.role_arn", bedrock.role_arn && !isRole, "role_arn must be the ARN of an IAM role"],
    ["settings.protocol", protocol !== "invoke-model" && protocol !== "mantle", "unsupported protocol"],
  ];
}

export function checkCreate(body: Body, settings: Settings): void {
  const { type = "", name = "", base_url = "", api_keys = [], settings: bedrock } = body;
  const configured =
    bedrock && (bedrock.region || bedrock.role_arn || bedrock.access_key || bedrock.access_key_secret);
  const keyless = type === "bedrock" || type === "copilot";
  refuse([
    ["type", !type, "type is required"],
    ["type", type && !TYPES.includes(type), `unsupported provider type "${type}"`],
    ["name", !name, "name is required"],
    [
      "name",
      name && !isProviderName(name),
      `name must match ${NAME_PATTERN} (lowercase alphanumeric, hyphens between words)`,
    ],
    ...baseURLChecks(base_url),
    ...api_keys.flatMap((key: string, at: number) => keyChecks(`api_keys[${at}]`, "api_keys entries", key)),
    ["api_keys", keyless && api_keys.length > 0, `type=${type} does not accept api_keys`],
    [
      "settings",
      bedrock && !takesBedrockSettings(type),
      "bedrock settings are only valid for type=anthropic or type=bedrock",
    ],
    ["settings", type === "bedrock" && !configured, "type=bedrock requires bedrock settings"],
    ["settings.external_id", bedrock?.external_id, "external_id is server-generated and cannot be set"],
    ...bedrockChecks(bedrock, settings),
  ]);
}

export function checkUpdate(body: Body, settings: Settings): void {
  if (Object.keys(body).length === 0) throw say(400, "At least one field must be provided.");
  const entries: Body[] = body.api_keys ?? [];
  const entryChecks = ({ id, api_key }: Body, at: number): Check[] => {
    const field = `api_keys[${at}]`;
    if ((id === undefined) === (api_key === undefined))
      return [[field, true, "exactly one of id or api_key must be set"]];
    if (id === undefined) return keyChecks(`${field}.api_key`, "api_key", api_key);
    const first = entries.findIndex((entry) => entry.id === id);
    return [[`${field}.id`, first < at, `id ${id} already referenced at api_keys[${first}]`]];
  };
  refuse([
    ...(body.base_url === undefined ? [] : baseURLChecks(body.base_url)),
    ...entries.flatMap(entryChecks),
    ...bedrockChecks(body.settings, settings),
  ]);
}
