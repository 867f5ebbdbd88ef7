import { describeConsent } from "../ai-provider/common/consent.ts";
import { describeDeletion, describeTakeOver } from "../ai-provider/common/endings.ts";
import { describeOwnership } from "../ai-provider/common/ownership.ts";
import { describeUpdates } from "../ai-provider/common/updates.ts";
import { subject } from "./subject.ts";

describeOwnership(subject);
describeUpdates(subject);
describeConsent(subject);
describeDeletion(subject);
describeTakeOver(subject);
