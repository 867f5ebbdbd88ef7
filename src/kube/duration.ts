import { text } from "./schema.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** As good as never, and still a date that status can hold. */
const CENTURY_MS = 36_500 * 86_400_000;

export const duration = (description: string) =>
  text(`${description} A duration such as \`90s\`, \`1h30m\` or \`30d\`.`, {
    pattern: "^([0-9]{1,9}[smhd]){1,4}$",
    hint: "must be a duration such as 90s, 1h30m or 30d",
  });

/** For text that passed the `duration` schema. */
export function durationMs(value: string): number {
  const parts = [...value.matchAll(/(\d+)(\D)/g)];
  const ms = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  return Math.min(ms, CENTURY_MS);
}
