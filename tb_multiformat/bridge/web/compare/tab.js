// The Compare page in TensorBoard, where the server answers.

import {addStyles, element} from '../common/dom.js';
import {followReloads} from '../common/host.js';
import {showPage} from './page.js';
import {DEFAULT_VIEW, unpacked} from './view.js';

async function ask(route, view) {
  const answer = await fetch(route, view && {method: 'POST', body: JSON.stringify(view)}).catch(() => null);
  if (!answer) throw new Error('TensorBoard is not answering');
  if (answer.ok) return answer.json();
  const {error} = await answer.json().catch(() => ({error: `TensorBoard answered ${answer.status}; its log says why`}));
  throw new Error(error);
}

function loadPlotly() {
  return new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(window, 'Plotly'));
    const onerror = () => reject(new Error('the charting library did not load; reload the page'));
    document.head.append(element('script', {src: 'plotly.js', onload, onerror}));
  });
}

export async function render() {
  // Loading Plotly holds the page up for about a second, in which the server can get ready.
  const first = [ask('outline?prepare')];
  first[0].catch(() => {});
  const plotly = loadPlotly();
  await addStyles('common/base.css', 'compare/page.css');
  const {refresh} = showPage({
    isLive: true,
    defaults: DEFAULT_VIEW,
    plotly,
    outline: () => first.pop() ?? ask('outline'),
    chart: (view) => ask('chart', view).then(unpacked),
    table: (view) => ask('table', view),
    csv: (view) => ask('csv', view),
    commands: (view) => ask('commands', view),
  });
  followReloads(refresh);
}
