// The third promise: a secret goes only where its owner allowed.
import { LAST_APPLIED, secretValue } from "../stand-in/index.ts";
import { describe } from "./records.ts";

/** No secret of the simulation is shorter. */
const SHORTEST = 16;
const base64 = (text) => Buffer.from(text).toString("base64");

/** Of a control plane's token Secret. */
export const isWithdrawn = ({ metadata }) => metadata.annotations?.["coder.com/token-origins"] === "none";

/** Of a `bootstrap` credential. */
const isWithdrawnLogin = ({ metadata }) => metadata.name.includes("-login-") && !metadata.labels;

export class Secrecy {
  #sim;
  /** By value: what it is, which origins may see it, and whose it is. */
  #secrets = new Map();
  #byBase64 = new Map();
  #forms = [];
  #clean = new Set();

  constructor(sim) {
    this.#sim = sim;
    sim.store.onWrite((write) => this.#onWrite(write));
  }

  /** A value that a person put in a Secret of this namespace. */
  entrust(value, what, namespace, origins) {
    this.#add(value, { what, namespace, origins: new Set(origins) });
  }

  /** A value that a Coder made. It may go to the URL that gave it, to those that lead there now, and into its owner's Secrets. */
  issued(value, entry, caller) {
    if (this.#secrets.has(value)) return;
    const origins = [...this.#sim.coders].flatMap(([origin, coder]) =>
      coder === entry.coder || origin === caller?.origin ? [origin] : [],
    );
    this.#add(value, {
      what: `the secret of ${entry.name}`,
      entry,
      coder: entry.coder,
      origins: new Set(origins),
    });
  }

  /** A person has copied the value, so it may turn up in any Secret and any pod. */
  leak(value) {
    this.#secrets.get(value).leaked = true;
  }

  namespaceOf(value) {
    const secret = this.#secrets.get(value);
    return secret?.namespace ?? secret?.entry?.owner?.metadata.namespace;
  }

  #add(value, secret) {
    this.#secrets.set(value, secret);
    this.#byBase64.set(base64(value), secret);
    this.#forms.push([value, secret], [base64(value), secret]);
  }

  checkDestination(value, origin, sender) {
    const secret = this.#secrets.get(value);
    if (
      !secret ||
      secret.leaked ||
      secret.origins.has(origin) ||
      secret.coder === this.#sim.coders.get(origin)
    )
      return;
    this.#sim.violate("secret", `${sender} sent ${secret.what} to ${origin}`);
  }

  checkRequest({ headers, origin, path, query, body, caller }) {
    for (const name in headers) this.checkDestination(headers[name], origin, "the service");
    this.scan(path + query, "a URL");
    if (!caller) return;
    const withdrawn = Object.values(caller.call.body.related?.["Secret.v1"] ?? {}).filter(
      (secret) => isWithdrawn(secret) || isWithdrawnLogin(secret),
    );
    if (withdrawn.some((secret) => Object.values(headers).includes(secretValue(secret, "token"))))
      this.#sim.violate("secret", `${describe(caller.call.object)} used a token that it saw withdrawn`);
    if (!body) return;
    for (const value of this.#secrets.keys()) {
      if (body.includes(value)) this.checkDestination(value, origin, describe(caller.call.object));
    }
  }

  /** Children are scanned when they are written, unless the answer is lost before that. */
  checkExchange({ call, answer, outcome, hook }) {
    const sim = this.#sim;
    if (!answer || hook === "customize") return;
    const { body, status } = answer;
    const subject = call.body.parent ?? call.body.object;
    if (sim.verbose)
      sim.note(`  ${hook} ${describe(subject)} @${subject.metadata.resourceVersion}: ${status} ${outcome}`);
    if (status !== 200) return this.scan(body, "an error body");
    this.scan(body.status, "a status", subject.status);
    if (outcome === "answered") return;
    for (const child of body.children ?? []) this.scan({ ...child, stringData: undefined }, "a child");
  }

  /** Looks only at strings that are new: a secret cannot be in a text that is older than it. */
  scan(value, where, before) {
    if (value === before) return;
    if (typeof value === "object") {
      for (const key in value) this.scan(value[key], where, before?.[key]);
    } else if (typeof value === "string" && value.length >= SHORTEST && !this.#clean.has(value)) {
      for (const [form, { what }] of this.#forms) {
        if (value.includes(form)) return this.#sim.violate("secret", `${what} is in ${where}: ${value}`);
      }
      if (value.length < 400) this.#clean.add(value);
    }
  }

  #onWrite({ verb, object, before }) {
    const owner = object.metadata.ownerReferences?.[0];
    if (verb === "delete" || verb === "status" || !owner) return;
    if (object.kind !== "Secret") return this.scan(object, `a ${object.kind}`, before);
    // Metacontroller copies a value into this annotation until the next sync, so it is scanned at rest.
    this.scan({ ...object.metadata.annotations, [LAST_APPLIED]: undefined }, "an annotation");
    for (const key in object.data) {
      const secret = this.#byBase64.get(object.data[key]);
      if (!secret || secret.leaked || object.data[key] === before?.data?.[key]) continue;
      const belongs = secret.entry
        ? secret.entry.owner?.metadata.uid === owner.uid
        : owner.kind === "CoderControlPlane" && secret.namespace === object.metadata.namespace;
      if (secret.entry) secret.entry.published = true;
      if (!belongs) this.#sim.violate("secret", `${secret.what} is in ${describe(object)}`);
    }
  }

  checkAtRest() {
    for (const { metadata } of this.#sim.store.list("Secret")) this.scan(metadata, "a settled annotation");
  }
}
