// Written by `tailroom setup opencode`. Every decision is made by `tailroom hook`.
import { execFile } from "node:child_process";

const TAILROOM = "tailroom";

export const Tailroom = async ({ client }) => {
  // By session id: `settings` of its last prompt, and `hooks`, which stops its running hooks.
  const sessions = new Map();
  const oneShot = process.argv.includes("run");

  function warn(message) {
    client.tui.showToast({ body: { message: String(message), variant: "warning" } }).catch(() => {});
  }

  // Gives the text that the hook has for the model, if any.
  function hook(event, id, signal, prompt) {
    return new Promise((resolve) => {
      const args = ["hook", event, "--runtime", "opencode"];
      const child = execFile(TAILROOM, args, { signal }, (error, out, err) => {
        if (signal.aborted) return resolve();
        if (error?.code === 2) return resolve(err);
        if (error || err) warn(err || error);
        resolve(out && JSON.parse(out).hookSpecificOutput?.additionalContext);
      });
      child.stdin?.on("error", () => {});
      child.stdin?.end(JSON.stringify({ session_id: id, one_shot: oneShot, prompt }));
    });
  }

  function stopHooks(session) {
    session.hooks?.abort();
    session.hooks = new AbortController();
    return session.hooks.signal;
  }

  async function listen(id, session) {
    const signal = stopHooks(session);
    await hook("stop", id, signal);
    const text = !signal.aborted && (await hook("idle", id, signal));
    if (!text) return;
    // Without its settings, a session in plan mode would answer as the agent that may edit.
    const body = { ...session.settings, parts: [{ type: "text", text }] };
    await client.session.promptAsync({ path: { id }, body, throwOnError: true });
  }

  return {
    async config(config) {
      const command = [TAILROOM, "mcp", "--runtime", "opencode"];
      config.mcp ??= {};
      config.mcp.tailroom = { type: "local", command, timeout: 600_000, ...config.mcp.tailroom };
    },
    // Sessions share one MCP server, and OpenCode tells neither it nor the shell which one calls.
    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (tool.startsWith("tailroom_")) args._opencode_session = sessionID;
    },
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.TAILROOM_OPENCODE_SESSION = sessionID;
    },
    async "chat.message"({ sessionID, variant }, { message, parts }) {
      const session = sessions.get(sessionID) ?? {};
      sessions.set(sessionID, session);
      session.settings = { agent: message.agent, model: message.model, variant };
      stopHooks(session);
      const part = parts.find((each) => each.type === "text" && !each.ignored);
      if (!part) return;
      const text = await hook("prompt", sessionID, new AbortController().signal, part.text);
      if (text) part.text += `\n\n${text}`;
    },
    async event({ event: { type, properties } }) {
      const id = properties?.sessionID ?? properties?.info?.id;
      const session = sessions.get(id);
      if (!session) return;
      if (type === "session.idle") listen(id, session).catch(warn);
      else if (type === "session.deleted") stopHooks(session);
    },
    async dispose() {
      sessions.forEach(stopHooks);
    },
  };
};
