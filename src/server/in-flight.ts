// A request takes several times its size in memory until it is answered, so a replica holds only so many bytes at once.

const KIB = 1024;
const MIB = 1024 * KIB;

interface SizeClass {
  readonly largestBytes: number;
  /** Metacontroller builds the whole request anew for each try, so a large one is asked back later. */
  readonly retryAfterSeconds: number;
  freeBytes: number;
}

export type Reservation =
  { release: () => void; retryAfterSeconds?: undefined } | { retryAfterSeconds: number };

/** Requests compete only with others of about their size, so that large ones never keep small ones out. */
export class BytesInFlight {
  readonly #smaller: SizeClass[] = [
    { largestBytes: 256 * KIB, freeBytes: 16 * MIB, retryAfterSeconds: 1 },
    { largestBytes: 4 * MIB, freeBytes: 16 * MIB, retryAfterSeconds: 2 },
  ];
  readonly #largest: SizeClass;

  constructor(bodyLimitBytes: number) {
    this.#largest = { largestBytes: bodyLimitBytes, freeBytes: bodyLimitBytes, retryAfterSeconds: 10 };
  }

  reserve(bytes: number): Reservation {
    const sizeClass = this.#smaller.find(({ largestBytes }) => bytes <= largestBytes) ?? this.#largest;
    if (bytes > sizeClass.freeBytes) {
      // Calls that were refused together would otherwise all come back together, and again only one would get in.
      return { retryAfterSeconds: Math.ceil(sizeClass.retryAfterSeconds * (1 + Math.random())) };
    }
    sizeClass.freeBytes -= bytes;
    return { release: () => void (sizeClass.freeBytes += bytes) };
  }
}
