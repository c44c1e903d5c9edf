import { href } from '../shell/route';
import { Button } from '../ui/Button';
import { Card } from '../ui/Page';
import { Empty } from '../ui/States';

const starter = `CREATE STREAM readings (sensor TEXT, value DOUBLE);

CREATE MATERIALIZED VIEW per_sensor AS
  SELECT sensor, count(*) AS n, avg(value) AS mean FROM readings GROUP BY sensor;

INSERT INTO readings VALUES ('s1', 20.5), ('s1', 21), ('s2', 7);

SELECT * FROM per_sensor;`;

export function FirstRun() {
  return (
    <Card>
      <Empty icon="overview" title="This database is empty">
        Events go into streams, and views of them are always current. Each appears here as you make it, with its rate and health.
      </Empty>
      <div class="first-steps">
        <section>
          <h2>Start from a file</h2>
          <p>Drop in JSON, CSV, Parquet or Avro, and Freshet works out the columns.</p>
          <Button kind="primary" icon="upload" href={href(['load'])}>Load a file</Button>
        </section>
        <section>
          <h2>Start from SQL</h2>
          <p>A stream, a view of it and three rows, ready to run and to change.</p>
          <Button icon="query" href={href(['query'], { sql: starter })}>Open an example</Button>
        </section>
        <section>
          <h2>Send events</h2>
          <pre>{`curl '${location.origin}/v1/streams/events?create=true' -d '{"page":"/","ms":31}'`}</pre>
        </section>
      </div>
    </Card>
  );
}
