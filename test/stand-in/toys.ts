/** A toy kind with toy hooks, for the stand-in's own tests and benchmark. */
import {
  type HookAnswer,
  type HookExchange,
  type KubeObject,
  MemoryStore,
  Metacontroller,
  type MetacontrollerOptions,
  SimClock,
} from "./index.ts";
import type { Fields } from "./json.ts";

export const TOY_API = "toy.example.com/v1";
export const TOY_FINALIZER = "metacontroller.io/compositecontroller-toys";

const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const fence = {
  type: "object",
  default: { revision: 0, digest: "" },
  properties: { revision: { type: "integer" }, digest: { type: "string" } },
  "x-kubernetes-validations": [
    { rule: "self == oldSelf || self.revision > oldSelf.revision", message: "stale" },
  ],
};
const status = {
  type: "object",
  default: {},
  properties: {
    fence,
    observedGeneration: { type: "integer" },
    reason: { type: "string" },
    records: { type: "array", items: { ...anything, required: ["id"] } },
  },
};

export const toyCrd = (kind: string, scope: string, spec: Fields = anything): KubeObject => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.toy.example.com` },
  spec: {
    group: "toy.example.com",
    scope,
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1",
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", properties: { spec, status } } },
      },
    ],
  },
});

export const TOY_CRDS = [toyCrd("Toy", "Namespaced"), toyCrd("ToyCleanup", "Cluster")];

export const object = (
  apiVersion: string,
  kind: string,
  name: string,
  { metadata, ...rest }: Fields = {},
): KubeObject => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "demo", ...metadata },
  ...rest,
});

export const toy = (name = "example", more: Fields = {}) =>
  object(TOY_API, "Toy", name, { spec: {}, ...more });
export const secret = (name: string, more: Fields = {}) => object("v1", "Secret", name, more);

export const deployment = (name: string, container: Fields = {}, spec: Fields = {}) =>
  object("apps/v1", "Deployment", name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name } },
        spec: { containers: [{ name: "main", image: "toy:1", ...container }] },
      },
      ...spec,
    },
  });

const webhooks = (names: string[]) =>
  Object.fromEntries(
    names.map((name) => {
      const secretRef = { namespace: "toy-system", name: "hook-token", key: "token" };
      const service = { name: "toys", namespace: "toy-system", port: 8080 };
      return [name, { version: "v2", webhook: { service, path: `/${name}`, authorization: { secretRef } } }];
    }),
  );

export const inPlace = (apiVersion: string, resource: string) => ({
  apiVersion,
  resource,
  updateStrategy: { method: "InPlace" },
});

export const composite = (hooks = ["sync"], spec: Fields = {}, name = "toys") =>
  object("metacontroller.k8s.io/v1alpha1", "CompositeController", name, {
    spec: {
      generateSelector: true,
      parentResource: { apiVersion: TOY_API, resource: "toys" },
      childResources: [inPlace("v1", "secrets"), inPlace("apps/v1", "deployments")],
      hooks: webhooks(hooks),
      ...spec,
    },
  });

export const decorator = (hooks: string[], resource: Fields, spec: Fields = {}) =>
  object("metacontroller.k8s.io/v1alpha1", "DecoratorController", "deco", {
    spec: { resources: [resource], hooks: webhooks(hooks), ...spec },
  });

/** Returns the body of a 200, or a whole answer if it has a numeric `status`. */
export type ToyHooks = Record<string, (request: Fields) => Fields | Promise<Fields>>;

export async function toyWorld(
  controllers: KubeObject[],
  hooks: ToyHooks,
  options: Partial<MetacontrollerOptions> = {},
) {
  const clock = new SimClock();
  const store = new MemoryStore({ clock, crds: TOY_CRDS, strict: true });
  store.apply(
    secret("hook-token", { metadata: { namespace: "toy-system" }, stringData: { token: "first" } }),
  );
  const exchanges: HookExchange[] = [];
  const metacontroller = new Metacontroller({
    store,
    clock,
    controllers,
    async call({ path, body }) {
      const result = await hooks[path.split("/").at(-1)!]!(body);
      return typeof result.status === "number" ? (result as HookAnswer) : { status: 200, body: result };
    },
    onHook: (exchange) => void exchanges.push(exchange),
    ...options,
  });
  await metacontroller.start();
  return {
    clock,
    store,
    metacontroller,
    exchanges,
    requests: (hook = "sync") => exchanges.filter((each) => each.hook === hook).map(({ call }) => call.body),
    errors: () => store.list("Event").map((event) => event.message as string),
    get: (kind: string, name = "example") => store.get(kind, "demo", name),
  };
}
