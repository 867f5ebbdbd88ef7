import type { Cache } from "./cache.ts";
import type { Fields } from "./json.ts";
import { keyOf, type LabelSelector, selects } from "./objects.ts";
import type { Process } from "./process.ts";
import type { KubeObject } from "./store.ts";
import type { Webhook } from "./webhook.ts";

/** Objects by kind, then by namespace and name, as requests carry them. */
export type ObjectGroups = Record<string, Record<string, KubeObject>>;

interface Rule {
  cache: Cache;
  namespace: string | undefined;
  names: string[] | undefined;
  keys: string[] | undefined;
  labelSelector: LabelSelector | undefined;
}

interface Host {
  parents: Cache[];
  listen(cache: Cache, listener: (before?: KubeObject, after?: KubeObject) => void): void;
  enqueue(cache: Cache, parent: KubeObject): void;
}

const RULES_LAST_MS = 20 * 60_000;
const RULE_FIELDS = ["apiVersion", "resource", "namespace", "names", "labelSelector"];

function covers({ namespace, names, labelSelector }: Rule, object: KubeObject | undefined): boolean {
  if (!object || (namespace && object.metadata.namespace !== namespace)) return false;
  return names ? names.includes(object.metadata.name) : selects(labelSelector, object.metadata.labels);
}

/** A controller's customize hook: which other objects each parent sees, and is woken by. */
export class Related {
  readonly #answers = new Map<string, { generation: number | undefined; until: number; rules: Rule[] }>();
  readonly #asking = new Map<KubeObject, Promise<Rule[]>>();
  readonly #watched = new Set<Cache>();
  readonly #process: Process;
  readonly #customize: (parent: KubeObject) => ReturnType<Webhook>;
  readonly #host: Host;

  constructor(process: Process, customize: (parent: KubeObject) => ReturnType<Webhook>, host: Host) {
    this.#process = process;
    this.#customize = customize;
    this.#host = host;
  }

  forget(parent: KubeObject): void {
    this.#answers.delete(parent.metadata.uid!);
  }

  known({ metadata }: KubeObject): Rule[] | undefined {
    const answer = this.#answers.get(metadata.uid!);
    const fresh =
      answer && answer.generation === metadata.generation && answer.until > this.#process.clock.now();
    return fresh ? answer.rules : undefined;
  }

  /** A burst of related changes shares one call. */
  ask(parent: KubeObject): Promise<Rule[]> {
    let asking = this.#asking.get(parent);
    if (!asking)
      this.#asking.set(parent, (asking = this.#fetch(parent).finally(() => this.#asking.delete(parent))));
    return asking;
  }

  async #fetch(parent: KubeObject): Promise<Rule[]> {
    const { relatedResources } = await this.#customize(parent);
    const rules: Rule[] = [];
    for (const rule of relatedResources ?? []) rules.push(await this.#compile(rule));
    const { uid, generation } = parent.metadata;
    this.#answers.set(uid!, { generation, until: this.#process.clock.now() + RULES_LAST_MS, rules });
    for (const { cache } of rules) this.#watch(cache);
    return rules;
  }

  objects(rules: Rule[]): ObjectGroups {
    const groups: ObjectGroups = {};
    for (const rule of rules) {
      const { cache, namespace, keys } = rule;
      const group = (groups[cache.groupKey] ??= {});
      const candidates = namespace ? cache.byNamespace.get(namespace) : cache.objects;
      for (const key of keys ?? candidates.keys()) {
        const object = candidates.get(key);
        if (covers(rule, object)) group[key] = object!;
      }
    }
    return groups;
  }

  async #compile(rule: Fields): Promise<Rule> {
    const unknown = Object.keys(rule).find((field) => !RULE_FIELDS.includes(field));
    if (unknown) throw new Error(`customize hook failed: the stand-in knows no rule field "${unknown}"`);
    const names: string[] | undefined = rule.names?.length ? rule.names : undefined;
    if (names && rule.labelSelector) throw new Error("related rule cannot have both names and labelSelector");
    const cache = await this.#process.cache(rule.apiVersion, rule.resource);
    const namespace = (cache.resource.namespaced && rule.namespace) || undefined;
    const keys =
      namespace || !cache.resource.namespaced ? names?.map((name) => keyOf(namespace, name)) : undefined;
    return { cache, namespace, names, keys, labelSelector: rule.labelSelector };
  }

  #watch(cache: Cache): void {
    if (this.#watched.has(cache)) return;
    this.#watched.add(cache);
    this.#host.listen(cache, (before, after) => this.#wake(cache, [before, after]));
    // A new listener is told of every object that is already there.
    if (cache.objects.size > 0) this.#wake(cache, [...cache.objects.values()]);
  }

  /** Goes through every object of the parent kinds, selected or not, and asks for the rules it lacks. */
  #wake(changed: Cache, objects: (KubeObject | undefined)[]): void {
    const hit = (rule: Rule) => rule.cache === changed && objects.some((object) => covers(rule, object));
    for (const cache of this.#host.parents) {
      for (const parent of cache.objects.values()) {
        const rules = this.known(parent);
        if (rules?.some(hit)) this.#host.enqueue(cache, parent);
        if (rules) continue;
        // A failure here is dropped, as in Metacontroller; the parent's own sync reports it.
        this.ask(parent).then(
          (asked) => asked.some(hit) && this.#host.enqueue(cache, parent),
          () => {},
        );
      }
    }
  }
}
