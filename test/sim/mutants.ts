// Each mutant breaks one of the product's rules, by a patch that goes into a bundle and never into the source.
const mutant = (name, ...patches) => ({
  name,
  patches: patches.map(([file, from, to]) => ({
    file: file.startsWith("hooks/") ? file : `src/${file}`,
    from,
    to,
  })),
});

/**
 * For a fault that ordinary seeds seldom meet. `focus` names the theme, variant, faults or actions that its runs keep to.
 * Its `lingerMs` keeps the faults going for so long after the last action.
 * Its `from` is a seed that has caught it. If a change to the code gives that seed another story, the search goes on from there.
 */
const focused = (focus, ...rest) => ({ ...mutant(...rest), focus });

export const MUTANTS = [
  focused(
    {
      theme: "mixed",
      variant: "key-Unique",
      faults: ["cache lags long", "a status write is lost", "a child write is lost", "Coder fails"],
      actions: ["delete a Secret", "delete a thing", "edit a spec"],
      from: 37,
    },
    "fence: the CRD accepts any revision",
    ["ledger/record.ts", '"self == oldSelf || self.revision > oldSelf.revision"', '"true"'],
  ),
  mutant(
    "write ahead: a create goes out with its intent",
    [
      "ledger/ensure.ts",
      "return intend(draft, desired, found);",
      `{ const outcome = intend(draft, desired, found);
         const [fresh] = draft.inState("intended");
         return fresh ? create(draft, desired, fresh, signatureOf(draft, fresh)) : outcome; }`,
    ],
    ["ledger/create.ts", 'draft.stored(intent)?.state !== "intended"', "false"],
  ),
  focused({ theme: "keys" }, "write ahead: a delete goes out with its retirement", [
    "ledger/intend.ts",
    "const drains =",
    `draft.next.push([{ type: "delete", place, record: holder, name: occupant.name, retryMs: 10_000 }]);
     const drains =`,
  ]),
  focused(
    {
      faults: ["a replica dies in mid-write"],
      actions: ["delete an object", "set Retain during a deletion"],
    },
    "write ahead: a deletion's delete goes out with its retirement",
    [
      "ledger/cleanup.ts",
      'stored.state !== "retired"',
      '(stored.state !== "retired" && mode.type !== "finalize")',
    ],
  ),
  focused(
    {
      theme: "mixed",
      variant: "key-Unique",
      faults: ["cache lags long"],
      actions: ["delete a thing", "delete an object"],
      lingerMs: 120_000,
      from: 88,
    },
    "views in order: a view that is ahead of the cache is acted on",
    ["controller/composite.ts", "hasLedger &&", "false &&"],
  ),
  focused(
    { theme: "keys" },
    "two witnesses: a Secret completes the intent of any attempt",
    ["ledger/observe-secret.ts", 'state.stamp !== "this"', "false"],
    ["ledger/observe-secret.ts", 'stamp === "other"', "false"],
  ),
  focused({ theme: "keys" }, "two witnesses: a Secret never completes an intent", [
    "ledger/observe-secret.ts",
    "completeIntent(draft, intent);",
    ";",
  ]),
  mutant("applied means seen: a value counts as stored once it is sent", [
    "ledger/observe-secret.ts",
    "valueInSecret(draft, record) !== undefined",
    "true",
  ]),
  mutant("applied means seen: a lost value is never found out", [
    "ledger/observe-secret.ts",
    "stateOfSecret(draft, record).awaited",
    "false",
  ]),
  focused({ theme: "keys", from: 31 }, "create before revoke: no wait for the rollout", [
    "ledger/drain.ts",
    "podsHaveLeft(draft, successor)",
    "true",
  ]),
  focused({ theme: "keys" }, "create before revoke: no grace period", [
    "ledger/drain.ts",
    "now + signalMsOf(draft) + graceSeconds * 1000",
    "now + signalMsOf(draft)",
  ]),
  focused({ theme: "keys" }, "create before revoke: a running job does not hold its key", [
    "hooks/provisioner/keys.ts",
    '["running", "canceling"] as const',
    '["canceling"] as const',
  ]),
  focused({ theme: "keys" }, "create before revoke: no wait for the pods' signal", [
    "ledger/drain.ts",
    "untilSignalMs <= 0",
    "true",
  ]),
  focused({ theme: "keys" }, "delete by ID: the recorded name is deleted unseen", [
    "ledger/cleanup.ts",
    "if (rules.deletesByName)",
    "if (false)",
  ]),
  focused(
    { faults: [], actions: ["take a token's rights", "delete an object"] },
    "gone needs proof: a filtered list counts",
    ["ledger/evidence.ts", "if (!seesAll)", "if (false)"],
  ),
  focused(
    { faults: [], actions: ["lead a URL to another database", "delete an object"] },
    "gone needs proof: another database counts",
    ["ledger/evidence.ts", "proveDeployment(draft, place, record, true);", ""],
  ),
  mutant("gone needs proof: a failed delete counts", [
    "ledger/cleanup.ts",
    "if (!failure) return draft.drop(",
    'if (failure?.kind !== "absent") return draft.drop(',
  ]),
  focused(
    { faults: ["a write commits late"], actions: ["edit a spec", "delete an object", "delete a Secret"] },
    "late writes: an unanswered write is not waited for",
    ["ledger/record.ts", "return record.unanswered ?", "return false ?"],
  ),
  focused(
    {
      theme: "mixed",
      variant: "key-Exact",
      faults: ["a write commits late"],
      actions: ["delete a thing", "delete a Secret"],
      from: 100,
    },
    "late writes: a key's absence shows that our delete has landed",
    ["ledger/cleanup.ts", "if (nameMayReturn &&", "if (false &&"],
  ),
  focused(
    {
      theme: "mixed",
      variant: "key-Exact",
      faults: ["a write commits late", "cache lags long"],
      actions: ["delete a Secret"],
      lingerMs: 300_000,
      from: 27,
    },
    "late writes: a create follows the delete of its name in one call",
    ["ledger/create.ts", "stored.records.some(inTheWay)", "false"],
  ),
  focused(
    { faults: ["a write commits late"], actions: ["edit a spec", "delete an object"] },
    "late writes: an abandoned intent is dropped at once",
    ["ledger/cleanup.ts", "const waitMs =", "const waitMs = 0 *"],
  ),
  mutant("finalize: the object goes with its records", [
    "controller/finalize.ts",
    "return idleResponse(kind, input, ledger,",
    "return finalized(kind, input);\nreturn idleResponse(kind, input, ledger,",
  ]),
  focused(
    {
      theme: "mixed",
      variant: "provider",
      faults: ["cache lags long"],
      actions: ["delete a control plane", "delete an object", "take Coder down"],
      from: 48,
    },
    "finalize: the object goes before CoderCleanup has its records",
    ["controller/offer.ts", "isHandedOver(related, parent, owed);", "true;"],
  ),
  focused(
    {
      theme: "mixed",
      variant: "provider",
      faults: ["cache lags long"],
      actions: ["take Coder down", "delete an object", "strip a finalizer"],
      from: 147,
    },
    "finalize: DeletePending is true before CoderCleanup has the records",
    ["controller/offer.ts", "const isAnswered =", "const isAnswered = true ||"],
  ),
  focused(
    { theme: "keys", faults: [], actions: ["delete an object", "set Retain during a deletion"] },
    "finalize: Retain is ignored",
    ["controller/external.ts", 'policy === "Retain"', "policy === null"],
  ),
  focused({ theme: "keys", from: 56 }, "create before revoke: a key gives up its name under a build", [
    "ledger/drain.ts",
    "mayBeWorking(draft, record, place, true)",
    "false",
  ]),
  focused({ theme: "keys" }, "create before revoke: a key gives up its name before its pods are stopped", [
    "ledger/intend.ts",
    "const drains =",
    "const drains = false &&",
  ]),
  focused({ from: 41 }, "races: every conflict is taken for a lost race", [
    "ledger/create.ts",
    "(lostRace ||",
    "(true ||",
  ]),
  focused(
    { actions: ["delete an object, but not its pods"] },
    "finalize: an ownerless Secret is no sign of orphaning",
    ["controller/orphaning.ts", "!controllerOf(secret)", "false"],
  ),
  focused(
    {
      theme: "mixed",
      variant: "proxy",
      faults: ["cache lags long"],
      actions: ["delete an object, but not its pods"],
    },
    "finalize: a Secret that shows its owner is believed",
    ["controller/orphaning.ts", "|| isProbed ||", "|| true ||"],
  ),
  focused(
    { theme: "keys", faults: [], actions: ["delete an object", "set Retain during a deletion"] },
    "finalize: Retain comes too late for a key that is draining",
    ["ledger/finalize.ts", 'state === "replaced" && retainable', "false"],
  ),
  focused({ theme: "keys" }, "finalize: a key goes without a drain", [
    "controller/finalize.ts",
    "!consumers || isLeaving(atPresentPlane(record))",
    "true",
  ]),
  focused(
    { theme: "keys", variant: "provider", faults: [], actions: ["delete a namespace", "take Coder down"] },
    "cleanup: the sweep uses another namespace's token",
    [
      "hooks/cleanup/task/records.ts",
      "...controlPlaneRules(spec.controlPlaneNamespace)",
      "...controlPlaneRules(undefined)",
    ],
    [
      "hooks/cleanup/task/records.ts",
      "accessIn(related, spec.owner.namespace, spec.controlPlaneNamespace)",
      '[spec.owner.namespace, "one", "two"].map((each) => accessIn(related, each)).find(({ tokens }) => tokens.length) ?? accessIn(related, spec.owner.namespace)',
    ],
  ),
  mutant("reports: a kept record is not named", ["controller/results.ts", "kept.length === 0", "true"]),
  mutant("fail static: a failed check drops the children", [
    "kube/restate.ts",
    "allObjects(children).map(restate)",
    "[]",
  ]),
  mutant("quiet at rest: each sync stamps its conditions", [
    "kube/conditions.ts",
    "before?.status === status ?",
    "false ?",
  ]),
  focused(
    { theme: "keys", faults: [], actions: ["delete an object", "edit a spec", "add an object"], from: 27 },
    "quiet at rest: a cached read may change status",
    ["controller/composite.ts", "sameJSON(remoteStatus(", "true || sameJSON(remoteStatus("],
  ),
  mutant(
    "bounded: a call has no deadline",
    ["coder/budget.ts", "const CALL_MS =", "const CALL_MS = 10 *"],
    ["coder/budget.ts", "const REQUEST_MS =", "const REQUEST_MS = 10 *"],
  ),
  focused({ theme: "keys" }, "marks: a name alone proves a thing ours", [
    "ledger/evidence.ts",
    "proves: false",
    "proves: true",
  ]),
  mutant("secrets: Coder's errors are quoted as they are", [
    "coder/redact.ts",
    "export function redact(",
    "export const redact = (text) => text;\nfunction unused(",
  ]),
  focused(
    { faults: [], actions: ["withdraw a token's consent", "delete an object"] },
    "secrets: a withdrawn token is still used",
    ["access/binding.ts", "mayGoTo(operatorToken, operatorToken.apiURL) &&", ""],
  ),
  focused(
    { faults: [], actions: ["move to another control plane", "crash a pod", "stall rollouts"] },
    "secrets: a pod has its URL in its template",
    [
      "workload/key-pods.ts",
      "envFromSecret(wiring.urlVariable, name, wiring.urlDataKey ?? urlKey(key))",
      "{ name: wiring.urlVariable, value: arguments[1].url }",
    ],
    ["workload/literal-url.ts", "?.value || undefined", "&& undefined"],
  ),
  focused({ theme: "slow" }, "slow Coder: a call has time for two requests", [
    "coder/budget.ts",
    "const CALL_MS =",
    "const CALL_MS = 8000 + 0 *",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: a pool with a short grace period shrinks under a job", [
    "hooks/provisioner/grace.ts",
    ">= LONGEST_BUILD_SECONDS",
    ">= 0",
  ]),
  focused(
    { theme: "autoscaling", faults: [], actions: ["queue jobs", "change a pool's grace period"], from: 65 },
    "autoscaling: pods with an earlier, shorter grace period are overlooked",
    ["hooks/provisioner/grace.ts", "podGraceSeconds(deployment) ?? 0", "Infinity"],
  ),
  focused({ theme: "autoscaling" }, "autoscaling: busy pods are replaced for a longer grace period", [
    "hooks/provisioner/grace.ts",
    "|| idle ||",
    "|| true ||",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: ten minutes are taken to outlast any build", [
    "hooks/provisioner/spec.ts",
    "24 * 60 * 60",
    "600",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: a busy pool never shrinks", [
    "hooks/provisioner/autoscale.ts",
    "load.hasLongGrace && !load.isRolling",
    "false",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: a pool at zero never wakes", [
    "hooks/provisioner/autoscale.ts",
    "now < Date.parse(wakeAt)",
    "true",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: waiting jobs are not counted", [
    "hooks/provisioner/autoscale.ts",
    "load.pending + load.running",
    "load.running",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: a pool has no maximum", [
    "hooks/provisioner/autoscale.ts",
    "Math.min(settings.maxReplicas,",
    "Math.min(Infinity,",
  ]),
  focused({ theme: "autoscaling" }, "autoscaling: a pool never shrinks", [
    "hooks/provisioner/autoscale.ts",
    "wanted >= allowed",
    "true",
  ]),
  focused({ theme: "schedule" }, "schedule: a key is replaced half a minute early", [
    "ledger/replacement.ts",
    "+ desired.rotateAfterMs",
    "- 30_000 + desired.rotateAfterMs",
  ]),
  focused({ theme: "schedule" }, "schedule: a key is replaced a minute late", [
    "ledger/replacement.ts",
    "+ desired.rotateAfterMs",
    "+ 60_000 + desired.rotateAfterMs",
  ]),
  focused({ theme: "bootstrap" }, "bootstrap: a credential goes to any URL", [
    "hooks/workspace-proxy/bootstrap.ts",
    "[coderURL, ...alsoFor]",
    "[]",
  ]),
  focused(
    { theme: "bootstrap", from: 30 },
    "bootstrap: an earlier proxy is sought with the spec's credential",
    ["hooks/workspace-proxy/bootstrap.ts", "current?.coderURL === record.coderURL", "current"],
  ),
  focused({ theme: "tenants" }, "admission: any namespace is admitted", [
    "access/tenants.ts",
    "namespaces.includes(namespace)",
    "true",
  ]),
  focused({ theme: "tenants" }, "admission: any kind is admitted", [
    "access/tenants.ts",
    "return kinds.includes(kind);",
    "return true;",
  ]),
  focused({ theme: "tenants" }, "admission: any organization is admitted", [
    "access/tenants.ts",
    "sameOrganization(each, organizationName)",
    "true",
  ]),
  focused({ theme: "tenants" }, "admission: one listed tag is enough", [
    "access/tenants.ts",
    "if (name !== undefined) return",
    "if (applied.some(([tag, its]) => listed[tag]?.includes(its))) return undefined;\n  if (name !== undefined) return",
  ]),
  focused({ theme: "tenants" }, "admission: an untagged pool needs no anyTags", [
    "access/tenants.ts",
    "return isTagged ?",
    "return true ?",
  ]),
  focused(
    { theme: "tenants", variant: "provider", actions: ["take a name", "import a thing", "add an object"] },
    "admission: the control plane's allowImports reaches tenants",
    ["controller/admission.ts", "entries.some((entry) => entry.allowImports)", "plane.spec?.allowImports"],
  ),
  focused(
    { theme: "tenants", actions: ["a tenant plants another's value", "add an object"] },
    "admission: a tenant adopts what its Secret holds",
    ["ledger/adopt-secret.ts", "if (place.controlPlaneNamespace) return undefined;", ""],
  ),
  focused({ theme: "tenants", variant: "provider" }, "admission: a withdrawn provider stays enabled", [
    "controller/update/kind.ts",
    "input.notAdmitted?.isWithdrawn",
    "false",
  ]),
  focused({ theme: "tenants" }, "admission: a tenant has the last word on its records", [
    "hooks/cleanup/task/follow.ts",
    "...dropped.map((entry) => takeOver(entry, now)),",
    "",
  ]),
  focused({ theme: "tenants" }, "admission: a tenant's create does not wait for its copy", [
    "ledger/ensure.ts",
    "!input.awaitsCopy?.(record)",
    "true",
  ]),
  focused({ theme: "tenants" }, "admission: a key is revoked without draining", [
    "controller/revoke.ts",
    "() => !given?.consumers",
    "() => true",
  ]),
];
