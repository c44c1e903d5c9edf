import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

export const look = [
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.keyword, color: 'var(--accent)', fontWeight: '600' },
    { tag: [tags.standard(tags.name), tags.typeName], color: 'var(--series-2)' },
    { tag: tags.string, color: 'var(--good)' },
    { tag: [tags.number, tags.bool, tags.null], color: 'var(--warn)' },
    { tag: tags.comment, color: 'var(--faint)', fontStyle: 'italic' },
  ])),
  EditorView.theme({
    '&': { height: '100%', fontSize: '13px' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.65', scrollbarWidth: 'thin' },
    '.cm-content': { padding: '12px 0', caretColor: 'var(--text)' },
    '.cm-gutters': { border: 'none', background: 'none', color: 'var(--faint)' },
    '.cm-lineNumbers .cm-gutterElement': { minWidth: '38px', paddingRight: '8px', opacity: '0.7' },
    '.cm-placeholder': { color: 'var(--faint)' },
    '&.cm-focused .cm-matchingBracket': { background: 'var(--accent-soft)' },
    '.cm-lintRange-error': { background: 'var(--bad-soft)', textDecoration: 'underline wavy var(--bad)', textUnderlineOffset: '4px' },
    '.cm-tooltip': {
      overflow: 'hidden', border: '1px solid var(--border-strong)', borderRadius: '8px', background: 'var(--raised)', boxShadow: 'var(--shadow-high)',
    },
    '.cm-tooltip.cm-tooltip-autocomplete > ul': { padding: '4px', maxHeight: '15em', fontFamily: 'var(--mono)' },
    '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { display: 'flex', gap: '20px', padding: '4px 8px', borderRadius: '5px' },
    '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': { background: 'var(--accent-soft)', color: 'var(--text)' },
    '.cm-completionMatchedText': { color: 'var(--accent)', fontWeight: '600', textDecoration: 'none' },
    '.cm-completionDetail': { marginLeft: 'auto', color: 'var(--muted)', font: '11px/1.4 var(--sans)' },
  }),
];
