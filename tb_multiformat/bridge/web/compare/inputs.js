// Labelled form controls. Each calls back with its new value.

import {element, keyed} from '../common/dom.js';

const field = (title, control) => keyed(element('label', {className: 'field'}, element('span', {}, title), control), title);

/**
 * @param {string} title
 * @param {string[][]} choices Each is a value and, if that differs, its text.
 * @param {string} value
 * @param {(value: string) => void} onChange
 */
export function dropdown(title, choices, value, onChange) {
  const listed = choices.some(([each]) => each === value) ? choices : [...choices, [value]];
  const options = listed.map(([each, text = each]) => element('option', {value: each, selected: each === value}, text));
  const select = element('select', {ariaLabel: title, onchange: () => onChange(select.value)}, options);
  return field(title, select);
}

/**
 * @param {string} title
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 */
export function checkbox(title, checked, onChange) {
  const box = element('input', {type: 'checkbox', checked, onchange: () => onChange(box.checked)});
  return keyed(element('label', {className: 'check'}, box, element('span', {}, title)), title);
}

/**
 * @param {string} title
 * @param {Partial<HTMLInputElement>} properties
 * @param {(value: string) => void} onChange
 */
export function input(title, properties, onChange) {
  const {value = '', ...others} = properties;
  const box = element('input', {ariaLabel: title, ...others, onchange: () => onChange(box.value)});
  box.value = value; // After `min`, `max` and `step`, to which a slider rounds it.
  return field(title, box);
}
