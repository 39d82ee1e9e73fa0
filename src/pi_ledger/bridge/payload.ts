/** Describes each payload as a change to the one before, so that only new messages cross the pipe. */

type Update = { keep?: number; add: unknown[]; single?: boolean };

export function isObject(value: unknown): value is Record<string, any> {
  return typeof value === "object" && value !== null;
}

/** Cheap, since Pi builds new objects for each payload but shares their strings. */
function same(left: any, right: any): boolean {
  if (left === right) return true;
  if (!isObject(left) || !isObject(right)) return false;
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length) return false;
    for (let index = 0; index < left.length; index++) if (!same(left[index], right[index])) return false;
    return true;
  }
  let surplus = 0;
  for (const key in left) {
    if (!same(left[key], right[key])) return false;
    surplus++;
  }
  for (const _ in right) surplus--;
  return surplus === 0;
}

/** Gemini and Bedrock keep their tools, and Gemini its prompt, one level down. */
function fieldsOf(payload: unknown): Map<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const [key, value] of isObject(payload) && !Array.isArray(payload)
    ? Object.entries(payload)
    : [["", payload] as const]) {
    const nested = isObject(value) && (value.tools || value.systemInstruction);
    for (const [inner, each] of nested ? Object.entries(value) : [["", value] as const]) {
      if (each !== undefined) fields.set(nested ? `${key}/${inner}` : key, each);
    }
  }
  return fields;
}

export class PayloadDiff {
  private previous = new Map<string, unknown>();

  next(payload: unknown): { keys: string[]; fields: Record<string, Update> } {
    const current = fieldsOf(payload);
    const fields: Record<string, Update> = {};
    for (const [key, value] of current) {
      const before = this.previous.get(key);
      if (!Array.isArray(value)) {
        if (!same(before, value)) fields[key] = { add: [value], single: true };
        continue;
      }
      const old: unknown[] = Array.isArray(before) ? before : [];
      let keep = 0;
      while (keep < old.length && keep < value.length && same(old[keep], value[keep])) keep++;
      if (old !== before || keep < Math.max(old.length, value.length)) fields[key] = { keep, add: value.slice(keep) };
      current.set(key, value.slice()); // a later extension may add to Pi's array
    }
    this.previous = current;
    return { keys: [...current.keys()], fields };
  }
}
