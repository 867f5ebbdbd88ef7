import { Type } from "@sinclair/typebox";
import { describe, expect, test } from "vitest";
import { PROVISIONER } from "../../src/kube/kinds.ts";
import { podFields } from "../../src/workload/pod-schema.ts";
import { block, objectName, oneOf, optional, passedOn, text, textMap } from "../../src/kube/schema.ts";
import { Fence } from "../../src/ledger/record.ts";
import { crdFor } from "../../src/manifests/crd.ts";
import { structural } from "../../src/manifests/openapi.ts";

const convert = (schema): any => structural(schema, "spec");

describe("A field's schema", () => {
  test.for([[["a", "b"]], [["a"]]])("lists the literals %j as an enum", ([values]) => {
    expect(convert(oneOf(values!, "Which."))).toEqual({
      type: "string",
      enum: values,
      description: "Which.",
    });
  });

  test("gives a map's values as additionalProperties", () => {
    const expected = { type: "object", additionalProperties: { type: "string" }, description: "Tags." };
    expect(convert(textMap("Tags."))).toEqual(expected);
  });

  test("keeps its members' limits beside a bare int-or-string", () => {
    const members = [Type.Integer({ minimum: 0 }), Type.String({ pattern: "%$" })];
    expect(convert(Type.Union(members, { "x-kubernetes-int-or-string": true }))).toEqual({
      "x-kubernetes-int-or-string": true,
      anyOf: [{ type: "integer" }, { type: "string" }],
      minimum: 0,
      pattern: "%$",
    });
  });

  test("gives a quantity no type, so that it may be a fraction", () => {
    const quantity = convert(podFields.resources).properties.limits.additionalProperties;
    expect(quantity["x-kubernetes-preserve-unknown-fields"]).toBe(true);
    expect(Object.keys(quantity).filter((key) => /^type$|anyOf|int-or-string/.test(key))).toEqual([]);
  });

  test("keeps defaults and rules, and drops our hints", () => {
    expect(convert(Fence)).toEqual(JSON.parse(JSON.stringify(Fence)));
    expect(Object.keys(convert(objectName("Name."))).sort()).toEqual([
      "description",
      "maxLength",
      "pattern",
      "type",
    ]);
  });

  test("keeps a field that is named like a keyword", () => {
    const schema = convert(block("Odd.", { hint: text("Hint."), const: text("Const.") }));
    expect(Object.keys(schema.properties)).toEqual(["hint", "const"]);
  });

  test("preserves what it does not describe", () => {
    for (const schema of [passedOn("Any."), Type.Unknown()])
      expect(convert(schema)["x-kubernetes-preserve-unknown-fields"]).toBe(true);
  });

  test.for([
    [Type.Array(Type.String(), { uniqueItems: true }), "uniqueItems"],
    [Type.Union([Type.String(), Type.Boolean()]), "union"],
    [Type.Record(Type.Number(), Type.String()), "keys"],
  ])("is refused, by its path, if a CRD cannot say it (%#)", ([odd, cause]) => {
    const schema = Type.Object({ list: Type.Array(Type.Object({ odd })) });
    expect(() => convert(schema)).toThrow(new RegExp(String.raw`^spec\.list\[\]\.odd: .*${cause}`));
  });
});

describe("A CRD", () => {
  const columns = [{ name: "Key", type: "string" as const, jsonPath: ".status.key" }];
  const version = (fields): any => {
    const resource = { ...PROVISIONER, description: "A kind.", status: block("Status.", {}), columns };
    return (crdFor({ ...resource, spec: block("Spec.", fields) }).spec as any).versions[0];
  };

  test("requires a spec only if that requires a field", () => {
    expect(version({ name: text("Name.") }).schema.openAPIV3Schema.required).toEqual(["spec"]);
    expect(version({ name: optional(text("Name.")) }).schema.openAPIV3Schema.required).toBeUndefined();
  });

  test("puts the kind's columns between the shared ones, and Message in the wide view", () => {
    const shown = version({}).additionalPrinterColumns.map(({ name, priority = 0 }) => `${name} ${priority}`);
    expect(shown).toEqual(["Ready 0", "Reason 0", "Key 0", "Age 0", "Message 1"]);
  });
});
