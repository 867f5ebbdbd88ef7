// The fields that only some states have. This is written out apart from the source's own table, in order to check it.
const IDENTIFIED = { id: "ours", valueHash: "hash", unconfirmed: true };
const AT = "2026-01-01T12:00:00Z";

export const FIELDS_OF = {
  intended: {},
  abandoned: { abandonedAt: AT, foreignID: "theirs", legacyLabel: "label" },
  unpublished: { ...IDENTIFIED, reissue: true },
  applied: { ...IDENTIFIED, lostAt: AT, drainUntil: AT },
  replaced: { ...IDENTIFIED, neverApplied: true, holdsName: true, retainable: true, drainUntil: AT },
  retired: { ...IDENTIFIED, neverApplied: true },
};

export const STATES = Object.keys(FIELDS_OF);
export const STATE_FIELDS = Object.assign({}, ...Object.values(FIELDS_OF));
