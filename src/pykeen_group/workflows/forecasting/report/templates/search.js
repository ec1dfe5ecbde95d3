const MAX_MATCHES = 8;
const { entries, chunks, chunkSize } = JSON.parse(document.getElementById("search-data").textContent);
const input = document.getElementById("search");
const matchList = document.getElementById("matches");

/** Remove differences of letter case and accents. */
function foldText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

const searchKeys = entries.map(([name, , label]) => foldText(`${name} ${label}`));

/** Return the indices of the groups that match every word of `query`: an exact name first, then the largest. */
function findMatches(query) {
  const folded = foldText(query).trim();
  const words = folded.split(/\s+/);
  const indices = [...searchKeys.keys()].filter((index) => words.every((word) => searchKeys[index].includes(word)));
  const isExact = (index) => foldText(entries[index][0]) === folded || foldText(entries[index][2]) === folded;
  return [...new Set([...indices.filter(isExact), ...indices])].slice(0, MAX_MATCHES);
}

/** Show the section of a group. Its HTML was escaped when the page was rendered. */
async function showGroup(index) {
  const bytes = Uint8Array.from(atob(chunks[Math.floor(index / chunkSize)]), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const sections = await new Response(stream).json();
  document.querySelector("main").innerHTML = sections[index % chunkSize];
  document.title = `Collaboration forecast: ${entries[index][0]}`;
  input.value = "";
  matchList.replaceChildren();
}

function createElement(tagName, ...children) {
  const element = document.createElement(tagName);
  element.append(...children);
  return element;
}

function createMatch(index) {
  const [name, description] = entries[index];
  const button = createElement("button", name, createElement("small", description));
  button.type = "button";
  button.addEventListener("click", () => showGroup(index));
  return createElement("li", button);
}

input.addEventListener("input", () => {
  const items = input.value.trim() ? findMatches(input.value).map(createMatch) : [];
  if (input.value.trim() && !items.length) items.push(createElement("li", createElement("small", "No match.")));
  matchList.replaceChildren(...items);
});

input.form.addEventListener("submit", (event) => {
  event.preventDefault();
  matchList.querySelector("button")?.click();
});
