// Short forms for the TypeBox schemas from which CRDs, types and the hooks' own checks all come.
import {
  type ArrayOptions,
  type IntegerOptions,
  type ObjectOptions,
  type SchemaOptions,
  type StringOptions,
  type TLiteral,
  type TProperties,
  type TSchema,
  type TUnion,
  Type,
} from "@sinclair/typebox";

export const optional = <T extends TSchema>(schema: T) => Type.Optional(schema);

export const text = (description: string, options?: StringOptions) =>
  Type.String({ description, ...options });

export const flag = (description: string, options?: SchemaOptions) =>
  Type.Boolean({ description, ...options });

export const count = (description: string, options?: IntegerOptions) =>
  Type.Integer({ description, minimum: 0, maximum: 2_147_483_647, ...options });

export const block = <T extends TProperties>(description: string, fields: T, options?: ObjectOptions) =>
  Type.Object(fields, { description, ...options });

export const list = <T extends TSchema>(description: string, item: T, options?: ArrayOptions) =>
  Type.Array(item, { description, ...options });

export const textMap = (description: string, options?: ObjectOptions) =>
  Type.Record(Type.String(), Type.String(), { description, ...options });

export const oneOf = <const T extends string>(values: T[], description: string, options?: SchemaOptions) =>
  Type.Union(
    values.map((value) => Type.Literal(value)),
    { description, ...options },
  ) as TUnion<TLiteral<T>[]>;

/** A Kubernetes type that is copied into a child, where the API server checks it. */
export const passedOn = <T extends TProperties>(description: string, fields = {} as T) =>
  Type.Object(fields, { description, "x-kubernetes-preserve-unknown-fields": true });

const DNS_SUBDOMAIN = String.raw`[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*`;

/** The name of a Kubernetes object. Empty means the default, as it does for the Go operator. */
export const objectName = (description: string) =>
  text(description, {
    maxLength: 253,
    pattern: `^(${DNS_SUBDOMAIN})?$`,
    hint: "must be lower-case letters, digits, hyphens and dots",
  });

export const namespaceName = (description: string) =>
  text(description, {
    maxLength: 63,
    pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    hint: "must be a namespace's name: lower-case letters, digits and hyphens",
  });

export const dataKey = (description: string) =>
  text(description, {
    maxLength: 253,
    pattern: "^[-._a-zA-Z0-9]*$",
    hint: "must be letters, digits, hyphens, underscores and dots",
  });

/** A key of a Secret or ConfigMap in the object's own namespace. */
export const keyRef = (description: string, defaultKey: string) =>
  block(description, {
    name: objectName("Its name, in this namespace."),
    key: optional(dataKey(`The data key. Defaults to \`${defaultKey}\`.`)),
  });

export const deletionPolicy = oneOf(
  ["Delete", "Retain"],
  "`Retain` leaves what was applied in Coder when this object is deleted. Defaults to `Delete`.",
);
