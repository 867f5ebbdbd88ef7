// The parts of a spec that the AI kinds share.
import type { TSchema } from "@sinclair/typebox";
import { block, dataKey, list, objectName, optional, text } from "../../kube/schema.ts";
import { controlPlaneRef } from "../control-plane-ref.ts";
import type { CelRule } from "../hook.ts";

export const LOWER_NAME = "^[a-z0-9]+(-[a-z0-9]+)*$";
export const LOWER_NAME_HINT = "must be lower-case letters and digits, with single hyphens between them";

export function withRules<T extends TSchema>(schema: T, ...rules: CelRule[]): T {
  return { ...schema, "x-kubernetes-validations": [...(schema["x-kubernetes-validations"] ?? []), ...rules] };
}

export function immutable<T extends TSchema>(schema: T): T {
  return withRules(schema, { rule: "self == oldSelf", message: "cannot change; create another object" });
}

export const requiredName = (description: string) => ({ ...objectName(description), minLength: 1 });

export const fixedControlPlaneRef = immutable(
  block("The control plane whose Coder this is for. It cannot change.", {
    name: requiredName("Its name."),
    namespace: controlPlaneRef.properties.namespace,
  }),
);

export const secretRef = (description: string) =>
  block(description, {
    name: requiredName("The Secret's name, in this namespace."),
    key: { ...dataKey("The data key."), minLength: 1 },
  });

/** The hook's own form of this rule is `originOf`. */
export const httpURL = (description: string) =>
  withRules(text(description, { minLength: 1, maxLength: 2048 }), {
    rule: String.raw`self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''`,
    message: "must be an http or https URL with a host, and without user info, white space or a bad % escape",
  });

/** Coder trims what it is sent. These escapes mean the same to JavaScript and to the API server. */
const VISIBLE = String.raw`[^\s\v\x85\xA0]`;

export const unspaced = (description: string, maxLength: number) =>
  text(description, { maxLength, pattern: `^${VISIBLE}+$`, hint: "must not be empty or hold white space" });

export const trimmed = (description: string, maxLength: number) =>
  text(description, {
    maxLength,
    pattern: String.raw`^${VISIBLE}([\s\S]*${VISIBLE})?$`,
    hint: "must not be empty, or begin or end with white space",
  });

export const groupAccess = block("Who may use it. Without this block, Coder's access list is left alone.", {
  groups: optional(
    list(
      "Exactly these groups. `Everyone` is all members; none leaves only admins.",
      text("A group, by its name in Coder.", { minLength: 1 }),
      { maxItems: 64, "x-kubernetes-list-type": "set" },
    ),
  ),
});
