// Requests to the review's server, and finding out what became of one whose reply was lost.
const TIMEOUT_MS = 6000; // longer than the server waits for the verdict file's lock
const RETRY_MS = 1000;

/** The server said no, so nothing was changed. After any other error, a change may have been made. */
class Refusal extends Error {}

async function exchange(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new Error("firtad review does not answer. If it has stopped, start it again and open the address it prints.");
  }
}

export async function ask(path, body) {
  const { status, text } = await exchange(path, body);
  if (status === 200) return JSON.parse(text);
  if (status >= 500) throw new Error("firtad review met an error, which its terminal shows.");
  throw new Refusal(status === 409 ? JSON.parse(text).detail : text);
}

/** Gives the new state and a receipt if the change was made, and throws only if it was not and never will be. */
export async function change(path, body, whileUnsure) {
  await ask("state"); // a change sent to a server that is already down would stay in doubt for good
  const ticket = crypto.randomUUID();
  try {
    return await ask(path, { ...body, ticket });
  } catch (error) {
    if (error instanceof Refusal) throw error;
    whileUnsure(error.message);
  }
  const settled = await settle(ticket, whileUnsure);
  if (!settled.receipt) throw new Error("The request did not get through, and the file is as it was. Try again.");
  return settled;
}

async function settle(ticket, whileUnsure) {
  for (;;) {
    try {
      return await ask("settle", { ticket });
    } catch (error) {
      whileUnsure(error.message);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}
