// What both views of the Sources tab are made of.

import {copyButton, count, element, faint, keyed} from '../common/dom.js';

/** A place in a logdir opens its own view, through an `open-place` event. Others are just text. */
export function link(place, text = place.label) {
  if (place.logdir === undefined) return element('span', {}, text);
  const onclick = ({target}) => target.dispatchEvent(new CustomEvent('open-place', {bubbles: true, detail: place}));
  return element('button', {className: 'link', onclick}, text);
}

/** A column is its title, its classes and its cell's content. */
export function table(columns, items) {
  const cell = ([title, className, content], item) => {
    const made = element('td', {className}, content(item));
    made.dataset.label = title;
    return made;
  };
  const titles = columns.map(([title, className]) => element('th', {className, scope: 'col'}, title));
  const rows = items.map((item) => element('tr', {}, columns.map((column) => cell(column, item))));
  return element('table', {}, element('thead', {}, element('tr', {}, titles)), element('tbody', {}, rows));
}

export function snippet({purpose, toml, settings_path: path}) {
  const shown = element('pre', {}, toml.trimStart());
  const button = copyButton(toml, shown);
  const text = element('span', {}, `${purpose}. `, faint('Append to ', element('code', {}, path)));
  return keyed(element('div', {className: 'snippet'}, element('div', {className: 'row'}, text, button), shown), toml);
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? '' : '.');
const where = ({place, line}) => [link(place), line && faint(`:${line}`)];

function notice({count: total, members, snippets}, isOpen) {
  const [first] = members;
  const others = members.map((each) => element('li', {}, where(each), ' ', faint(each.cause)));
  if (total > members.length) others.push(element('li', {}, `and ${count(total - members.length)} more`));
  const folded = (title, ...content) => element('details', {}, element('summary', {}, title), ...content);
  const body = element(
    'div',
    {},
    !isOpen && element('div', {}, where(first), total > 1 && ` and ${count(total - 1)} more`),
    element('div', {}, isOpen && first.line && `Line ${first.line}: `, sentence(first.cause)),
    first.remedy && element('div', {className: 'faint'}, sentence(first.remedy)),
    total > 1 && folded(`All ${count(total)}`, element('ul', {}, others)),
    isOpen ? snippets.map(snippet) : snippets.length > 0 && folded('Settings to copy', snippets.map(snippet)),
  );
  const made = element('li', {}, element('span', {className: first.level}, first.level), body);
  return keyed(made, JSON.stringify([first.path, first.kind, first.fields]));
}

/** In a file's own view they are open, and need not name the file. */
export function notices(groups, {isOpen = false} = {}) {
  return element('ul', {className: 'notices'}, groups.map((group) => notice(group, isOpen)));
}
