import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/surfaces.css';
import { render } from 'preact';
import { App } from './shell/App';

render(<App />, document.body);
