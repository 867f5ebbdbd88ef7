// Each mutant breaks one of the ledger's rules, by a patch that goes into a bundle and never into the source.
const mutant = (name, ...patches) => ({
  name,
  patches: patches.map(([file, from, to]) => ({
    file: file.startsWith("hooks/") ? file : `src/${file}`,
    from,
    to,
  })),
});

/** For a fault that ordinary seeds meet once in thousands. */
const focused = (faults, actions, base) => ({ ...base, focus: { faults, actions } });

export const MUTANTS = [
  mutant("fence: the CRD accepts any revision", [
    "ledger/record.ts",
    'rule: "self == oldSelf || self.revision > oldSelf.revision"',
    'rule: "true"',
  ]),
  mutant(
    "write ahead: a create goes out with its intent",
    [
      "ledger/provide.ts",
      "  return intend(pass, goal, found.cause);",
      `const outcome = await intend(pass, goal, found.cause);
     const [fresh] = pass.inState("intended");
     return fresh ? create(pass, goal, fresh, signatureOf(pass, fresh)) : outcome;`,
    ],
    ["ledger/create.ts", 'if (pass.shown(intent)?.state !== "intended") return creating(pass);', ""],
  ),
  mutant("write ahead: a delete goes out with its retirement", [
    "ledger/intend.ts",
    'if (holder.state === "applied") pass.heldValue = undefined;',
    "pass.heldValue = undefined; await pass.scene.adapter.remove(pass.scene.routeFor(holder).coder, thing);",
  ]),
  focused(
    ["cache lags long"],
    ["delete a thing", "delete an object"],
    mutant("views in order: a view that is ahead of the cache is acted on", [
      "ledger/view.ts",
      "hasLedger && cached !== undefined",
      "false && cached !== undefined",
    ]),
  ),
  mutant(
    "two witnesses: a Secret completes the intent of any attempt",
    [
      "ledger/witness.ts",
      'if (said.stamp !== "this" || said.value === undefined) return;',
      "if (said.value === undefined) return;",
    ],
    ["ledger/witness.ts", 'value === undefined || stamp === "other"', "value === undefined"],
  ),
  mutant("two witnesses: a Secret never completes an intent", [
    "ledger/witness.ts",
    "await completeIntent(pass, intent);",
    ";",
  ]),
  mutant("applied means seen: a value counts as stored once it is sent", [
    "ledger/witness.ts",
    "if (!secret || (await heldValue(pass, record)) !== undefined) return apply(pass, record);",
    "return apply(pass, record);",
  ]),
  mutant("applied means seen: a lost value is never found out", [
    "ledger/witness.ts",
    "if (hear(pass, record).awaited)",
    "if (false)",
  ]),
  mutant("create before revoke: no wait for the rollout", [
    "ledger/drain.ts",
    "if (podsHaveLeft(pass, successor, deleting)) {",
    "if (true) {",
  ]),
  mutant("create before revoke: no grace period", ["ledger/drain.ts", "now + graceMs + MARGIN_MS", "now"]),
  mutant("delete by ID: the recorded name is deleted unseen", [
    "ledger/remove.ts",
    "if (adapter.deletesByName) {",
    "if (false) {",
  ]),
  mutant("gone needs proof: a filtered list counts", ["ledger/evidence.ts", "if (!seesAll)", "if (false)"]),
  mutant("gone needs proof: another database counts", [
    "ledger/evidence.ts",
    "    proveDeployment(route, record),",
    "undefined,",
  ]),
  mutant("gone needs proof: a failed delete counts", [
    "ledger/remove.ts",
    'if (asFailure(error).kind !== "absent") throw error;',
    "return pass.drop(record);",
  ]),
  mutant("late writes: an unanswered write is not waited for", [
    "ledger/record.ts",
    "return record.unanswered ?",
    "return false ?",
  ]),
  focused(
    ["a write commits late"],
    ["delete a thing", "delete a Secret"],
    mutant("late writes: a key's absence shows that our delete has landed", [
      "ledger/remove.ts",
      "if (nameMayReturn &&",
      "if (false &&",
    ]),
  ),
  focused(
    ["a write commits late", "cache lags long"],
    ["delete a Secret"],
    mutant("late writes: a create follows the delete of its name in one call", [
      "ledger/create.ts",
      "if (pass.shownRecords.some(inTheWay))",
      "if (false)",
    ]),
  ),
  mutant("late writes: an abandoned intent is dropped at once", [
    "ledger/remove.ts",
    "if (waitMs > 0) {",
    "if (false) {",
  ]),
  mutant("finalize: the object goes with its records", [
    "owner/finalize.ts",
    "return { status, children, ...resyncAfter(recheckMs, LOOK_AGAIN_MS) };",
    "return { status, children, finalized: true };",
  ]),
  mutant("finalize: the object goes before CoderCleanup has its records", [
    "owner/finalize.ts",
    "if (isHandedOver(related, parent, records)) {",
    "if (true) {",
  ]),
  mutant("finalize: Retain is ignored", [
    "owner/finalize.ts",
    '?.deletionPolicy === "Retain";',
    " === null;",
  ]),
  mutant("create before revoke: a key gives up its name under a build", [
    "ledger/drain.ts",
    "if (leftMs > 0 && (await mayBeBusy()))",
    "if (false)",
  ]),
  mutant("create before revoke: a key gives up its name before its pods are stopped", [
    "ledger/intend.ts",
    "const drains = await mayHaveBuilds(pass, goal, { ...holder, ...here });",
    "const drains = false;",
  ]),
  mutant("races: every conflict is taken for a lost race", [
    "ledger/create.ts",
    "(lostRace || (await",
    "(true || (await",
  ]),
  mutant("finalize: an ownerless Secret is no sign of orphaning", [
    "owner/orphaning.ts",
    "secrets.some((secret) => !controllerOf(secret))",
    "false",
  ]),
  focused(
    ["cache lags long"],
    ["delete an object, but not its pods"],
    mutant("finalize: a Secret that shows its owner is believed", [
      "owner/orphaning.ts",
      "|| isProbed ||",
      "|| true ||",
    ]),
  ),
  focused(
    [],
    ["delete an object", "set Retain during a deletion"],
    mutant("finalize: Retain comes too late for a key that is draining", [
      "ledger/retain.ts",
      'state === "replaced" && retainable',
      "false",
    ]),
  ),
  mutant("finalize: a key goes without a drain", [
    "owner/finalize.ts",
    "skipsDrain: going",
    "skipsDrain: () => true",
  ]),
  mutant("cleanup: the sweep uses another namespace's token", [
    "hooks/cleanup/sweep.ts",
    "accessIn(related, namespace)",
    '[namespace, "one", "two"].map((each) => accessIn(related, each)).find(({ grants }) => grants.length) ?? accessIn(related, namespace)',
  ]),
  mutant("reports: a kept record is not named", ["owner/reports.ts", "if (kept.length === 0)", "if (true)"]),
  mutant("fail static: a failed check drops the children", [
    "kube/restate.ts",
    "return allObjects(children).map(restate);",
    "return [];",
  ]),
  mutant("quiet at rest: each sync stamps its conditions", [
    "kube/conditions.ts",
    "before?.status === status ? before.lastTransitionTime : timestamp(now)",
    "timestamp(now)",
  ]),
  mutant("quiet at rest: a cached read may change status", [
    "service/service.ts",
    "if (sameJSON(says, saysOfCoder(parent))) return response;",
    "return response;",
  ]),
  mutant(
    "bounded: a call has no deadline",
    ["coder/budget.ts", "CALL_MS = 8000;", "CALL_MS = 80_000;"],
    ["coder/budget.ts", "REQUEST_MS = 4000;", "REQUEST_MS = 40_000;"],
  ),
  mutant("marks: a name alone proves a thing ours", [
    "ledger/evidence.ts",
    "return { name, proves: false };",
    "return { name, proves: true };",
  ]),
  mutant("secrets: Coder's errors are quoted as they are", [
    "coder/redact.ts",
    "export function redact(",
    "export const redact = (text) => text;\nfunction unused(",
  ]),
  focused(
    [],
    ["withdraw a token's consent", "delete an object"],
    mutant("secrets: a withdrawn token is still used", [
      "access/binding.ts",
      "const usable = mayGoTo(grant, grant.apiURL) && (",
      "const usable = (",
    ]),
  ),
  focused(
    [],
    ["move to another control plane", "crash a pod", "stall rollouts"],
    mutant(
      "secrets: a pod has its URL in its template",
      [
        "owner/key-pods.ts",
        "envFromSecret(wiring.urlVariable, name, urlKey(key)),",
        "{ name: wiring.urlVariable, value: arguments[1].url },",
      ],
      [
        "owner/key-pods.ts",
        "if (!envVar(observed, wiring.container, wiring.urlVariable)?.value) return",
        "return",
      ],
    ),
  ),
];
