import { every, post } from "./api.js";
import { card, facts, failure, field, filters, h, quiet, select } from "./dom.js";
import { message } from "./message.js";

export default async function templates({ type, language }) {
  const types = await every("/v1/types");
  if (!types.length) return quiet("The catalog has no types. Publish it with “tidings push”.");
  const chosen = types.find((each) => each.type === type) ?? types[0];
  language = chosen.languages.includes(language) ? language : chosen.languages[0];
  const shown = await post(`/v1/types/${encodeURIComponent(chosen.type)}/preview`, { language }).then(
    ({ content }) => Object.entries(content).map(([channel, fields]) => card(channel, message(channel, fields))),
    (error) => failure(error.message),
  );
  return [
    filters(
      "templates",
      field("Type", select("type", types.map((each) => each.type), chosen.type)),
      field("Language", select("language", chosen.languages, language)),
    ),
    facts([["Priority", chosen.priority], ["Category", chosen.category], ["Examples", JSON.stringify(chosen.params)]]),
    h("div", { class: "cards" }, shown),
  ];
}
