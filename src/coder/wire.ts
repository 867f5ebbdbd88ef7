// Short forms for the schemas of Coder's answers. Each schema lists the fields that we rely on, and lets others through.
import { type Static, type TSchema, Type } from "@sinclair/typebox";
import type { Frozen } from "./operation.ts";

export type Wire<S extends TSchema> = Frozen<Static<S>>;

export const Text = Type.String();
export const Flag = Type.Boolean();
export const OptionalText = Type.Optional(Text);
export const NonEmpty = Type.String({ minLength: 1 });

/** Go writes an empty slice or map as null when it was never allocated. */
export const Nullable = <S extends TSchema>(schema: S) => Type.Union([schema, Type.Null()]);
