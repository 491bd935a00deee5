// Written by `tailroom setup opencode`. Every decision is made by `tailroom hook`.
import { execFile } from "node:child_process";

const TAILROOM = "tailroom";
const EDIT_TOOLS = [];

function textIn(out) {
  try {
    const { reason, hookSpecificOutput: more } = JSON.parse(out);
    return reason ?? more?.additionalContext ?? more?.permissionDecisionReason ?? "";
  } catch {
    return "";
  }
}

export const Tailroom = async ({ client, directory }) => {
  // By session id: `settings` of its last prompt, and `hooks`, which stops its running hooks.
  const sessions = new Map();
  const parents = new Map();
  const oneShot = process.argv.includes("run");

  function warn(message) {
    client.tui.showToast({ body: { message: String(message), variant: "warning" } }).catch(() => {});
  }

  // Gives the text that the hook has for the model, if any.
  function hook(event, id, signal, more) {
    return new Promise((resolve) => {
      const args = ["hook", event, "--runtime", "opencode"];
      const child = execFile(TAILROOM, args, { signal }, (error, out, err) => {
        if (signal.aborted) return resolve();
        if (error?.code === 2) return resolve(err);
        if (error || err) warn(err || error);
        resolve(textIn(out));
      });
      child.stdin?.on("error", () => {});
      child.stdin?.end(JSON.stringify({ session_id: id, one_shot: oneShot, ...more }));
    }).catch(warn);
  }

  // A subagent is a session of its own. In the hooks' input, it has its topmost parent's id.
  async function lineage(id) {
    if (!parents.has(id)) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true });
      parents.set(id, data.parentID);
    }
    const parent = parents.get(id);
    return parent ? { ...(await lineage(parent)), agent_id: id } : { session_id: id };
  }

  async function toolHook(event, id, more) {
    const whose = await lineage(id).catch(warn);
    return whose && hook(event, id, AbortSignal.timeout(30_000), { ...whose, ...more });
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
      if (!EDIT_TOOLS.includes(tool)) return;
      const call = { cwd: directory, tool_name: tool, tool_input: args };
      const refusal = await toolHook("edit", sessionID, call);
      if (refusal) throw new Error(refusal);
    },
    async "tool.execute.after"({ sessionID }, result) {
      // An MCP tool's result has `content`, and any other's `output`.
      const isListed = Array.isArray(result?.content);
      if (!isListed && typeof result?.output !== "string") return;
      const text = await toolHook("tool", sessionID);
      if (text && isListed) result.content.unshift({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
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
      const text = await hook("prompt", sessionID, AbortSignal.timeout(30_000), { prompt: part.text });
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
