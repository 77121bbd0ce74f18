import conventions from "../../static/skills/wiki-conventions/SKILL.md" with { type: "text" };
import ingest from "../../static/skills/wiki-ingest/SKILL.md" with { type: "text" };
import lint from "../../static/skills/wiki-lint/SKILL.md" with { type: "text" };
import query from "../../static/skills/wiki-query/SKILL.md" with { type: "text" };
import seed from "../../static/skills/wiki-seed/SKILL.md" with { type: "text" };

export interface AgentSkill {
  name: string;
  description: string;
  /** The text after the front matter. */
  body: string;
  /** The full text of SKILL.md. */
  file: string;
}

export const AGENT_SKILLS: AgentSkill[] = [conventions, ingest, query, lint, seed].map((file) => {
  const [, name, description, body] = /^---\s+name: (.+)\s+description: (.+)\s+---\s+([^]+)/.exec(file)!;
  return { name, description, body, file };
});
