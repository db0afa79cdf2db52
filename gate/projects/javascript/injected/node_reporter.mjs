// A reporter for `node --test`: one line of JSON for each event that the gate reads.
import { fileURLToPath } from "node:url";

const WANTED = new Set(["test:start", "test:pass", "test:fail", "test:stderr"]);

function describe(error) {
  const cause = error?.cause ?? error;
  if (cause === undefined) return undefined;
  const message = String(cause?.message ?? cause);
  const stack = String(cause?.stack ?? "");
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

export default async function* report(events) {
  for await (const { type, data } of events) {
    if (!WANTED.has(type)) continue;
    const { name, nesting, line, message, details } = data;
    yield JSON.stringify({
      type,
      name,
      nesting,
      line,
      message,
      file: data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file,
      skip: data.skip !== undefined && data.skip !== false,
      todo: data.todo !== undefined && data.todo !== false,
      expectFailure: data.expectFailure !== undefined && data.expectFailure !== false,
      isSuite: details?.type === "suite",
      duration: details?.duration_ms,
      failureType: details?.error?.failureType,
      error: describe(details?.error),
    }) + "\n";
  }
  yield '{"type": "end"}\n';
}
