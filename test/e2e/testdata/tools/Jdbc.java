import java.math.BigDecimal;
import java.sql.*;
import java.time.OffsetDateTime;
import java.util.*;

/** Prints what pgJDBC makes of the server at a URL, for a test to compare with jdbc.txt. */
public class Jdbc {
  public static void main(String[] args) throws Exception {
    try (Connection c = DriverManager.getConnection(args[0])) {
      describeDatabase(c);
      describeResult(c);
      write(c);
      read(c);
    }
  }

  static void describeDatabase(Connection c) throws SQLException {
    DatabaseMetaData m = c.getMetaData();
    print("connection", m.getDatabaseProductName(), m.getUserName(), c.getCatalog(), c.getSchema(), c.isValid(60),
        c.getTransactionIsolation() == Connection.TRANSACTION_READ_COMMITTED, m.getMaxColumnNameLength(), m.getSQLKeywords().contains("qualify"));
    rows("catalog", m.getCatalogs(), "TABLE_CAT");
    rows("schema", m.getSchemas(), "TABLE_SCHEM");
    rows("table", m.getTables(null, "public", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
    rows("sys table", m.getTables(null, "sys", "com%", new String[] {"TABLE"}), "TABLE_NAME");
    rows("column", m.getColumns(null, "public", "%", "%"),
        "TABLE_NAME", "ORDINAL_POSITION", "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE");
    for (String table : List.of("Stock", "sales")) {
      rows("key", m.getPrimaryKeys(null, "public", table), "PK_NAME", "KEY_SEQ", "COLUMN_NAME");
      rows("index", m.getIndexInfo(null, "public", table, false, true), "INDEX_NAME", "NON_UNIQUE", "ORDINAL_POSITION", "COLUMN_NAME", "ASC_OR_DESC");
      rows("identifier", m.getBestRowIdentifier(null, "public", table, 0, false), "COLUMN_NAME", "TYPE_NAME");
      rows("imported", m.getImportedKeys(null, "public", table), "FK_NAME");
      rows("exported", m.getExportedKeys(null, "public", table), "FK_NAME");
    }
    rows("procedure", m.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
    rows("function", m.getFunctions(null, "public", "%"), "FUNCTION_NAME");
    rows("user type", m.getUDTs(null, "public", "%", null), "TYPE_NAME");
    Map<String, String> types = new TreeMap<>();
    try (ResultSet r = m.getTypeInfo()) {
      while (r.next()) types.put(r.getString("TYPE_NAME"), JDBCType.valueOf(r.getInt("DATA_TYPE")).getName());
    }
    types.keySet().retainAll(List.of("int8", "numeric", "text", "_text", "timestamptz", "interval"));
    print("types", types);
    try (ResultSet r = m.getTablePrivileges(null, "public", "sales")) {
      print("privileges", r.next() && r.getString("GRANTEE").equals(m.getUserName()));
    }
  }

  static void describeResult(Connection c) throws SQLException {
    try (PreparedStatement s = c.prepareStatement("SELECT * FROM public.sales JOIN totals USING (item) WHERE ts > ? AND price < ?")) {
      ResultSetMetaData m = s.getMetaData();
      for (int i = 1; i <= m.getColumnCount(); i++) {
        print("result", m.getColumnLabel(i), m.getColumnTypeName(i), m.getColumnClassName(i), m.getScale(i), m.isAutoIncrement(i));
      }
      ParameterMetaData p = s.getParameterMetaData();
      print("parameters", p.getParameterTypeName(1), p.getParameterTypeName(2));
    }
  }

  static void write(Connection c) throws SQLException {
    c.setAutoCommit(false);
    try (PreparedStatement s = c.prepareStatement("INSERT INTO sales VALUES (?, ?, ?, ?)")) {
      for (int i = 0; i < 25; i++) {
        s.setObject(1, OffsetDateTime.parse("2025-01-01T01:00:00+01:00").plusMinutes(i));
        s.setString(2, i % 2 == 0 ? "it's" : null);
        s.setBigDecimal(3, BigDecimal.valueOf(100 + i, 2));
        s.setArray(4, c.createArrayOf("text", new String[] {"a,b", "n" + i}));
        s.addBatch();
      }
      print("batch", Arrays.stream(s.executeBatch()).sum());
    }
    try (PreparedStatement s = c.prepareStatement("UPDATE \"Stock\" SET n = n + ? WHERE item = ?")) {
      s.setInt(1, 2);
      s.setString(2, "tea");
      print("update", s.executeUpdate());
    }
    c.commit();
  }

  static void read(Connection c) throws SQLException {
    // From its fifth run on, the driver names the statement and asks for binary values.
    try (PreparedStatement s = c.prepareStatement("SELECT ts, item, price, tags, count(*) OVER () FROM sales WHERE ts >= ? AND price > ? ORDER BY ts LIMIT 1")) {
      Set<List<Object>> answers = new HashSet<>();
      for (int run = 0; run < 8; run++) {
        s.setTimestamp(1, Timestamp.from(OffsetDateTime.parse("2025-01-01T00:10:00Z").toInstant()));
        s.setDouble(2, 0.5);
        try (ResultSet r = s.executeQuery()) {
          r.next();
          answers.add(List.of(r.getTimestamp(1).toInstant(), r.getString(2), r.getBigDecimal(3), List.of((Object[]) r.getArray(4).getArray()), r.getLong(5)));
        }
      }
      print("prepared", answers);
    }
    try (Statement s = c.createStatement()) {
      s.setFetchSize(700);
      long count = 0, sum = 0;
      try (ResultSet r = s.executeQuery("SELECT * FROM range(10000)")) {
        for (; r.next(); count++) sum += r.getLong(1);
      }
      print("fetched", count, sum);
      s.executeQuery("SELECT * FROM nothing");
    } catch (SQLException e) {
      print("error", e.getSQLState());
    }
    c.rollback();
  }

  static void rows(String label, ResultSet rows, String... columns) throws SQLException {
    try (rows) {
      while (rows.next()) {
        List<Object> values = new ArrayList<>();
        for (String column : columns) values.add(rows.getObject(column));
        print(label, values.toArray());
      }
    }
  }

  static void print(String label, Object... values) {
    System.out.println(label + ": " + String.join(" | ", Arrays.stream(values).map(String::valueOf).toList()));
  }
}
