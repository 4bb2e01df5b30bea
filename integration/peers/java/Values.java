import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Carries JMS values through JSON without losing their types, as objects such as {"short": 5}.
 * Floating-point numbers travel as their bits.
 */
final class Values {
    static Object read(JsonNode json) throws IOException {
        String type = json.fieldNames().next();
        JsonNode value = json.get(type);
        switch (type) {
            case "null": return null;
            case "boolean": return value.asBoolean();
            case "byte": return (byte) value.asInt();
            case "short": return (short) value.asInt();
            case "char": return (char) value.asInt();
            case "int": return value.asInt();
            case "long": return value.asLong();
            case "float": return Float.intBitsToFloat(value.asInt());
            case "double": return Double.longBitsToDouble(value.asLong());
            case "string": return value.asText();
            case "bytes": return value.binaryValue();
            case "list": return readList(value);
            case "map": return readMap(value);
            default: throw new IllegalArgumentException("no type " + type);
        }
    }

    static List<Object> readList(JsonNode json) throws IOException {
        List<Object> list = new ArrayList<>();
        for (JsonNode element : json) {
            list.add(read(element));
        }
        return list;
    }

    static Map<String, Object> readMap(JsonNode json) throws IOException {
        Map<String, Object> map = new TreeMap<>();
        for (Iterator<String> names = json.fieldNames(); names.hasNext(); ) {
            String name = names.next();
            map.put(name, read(json.get(name)));
        }
        return map;
    }

    static Map<String, Object> write(Object value) {
        if (value == null) return Map.of("null", true);
        if (value instanceof Boolean) return Map.of("boolean", value);
        if (value instanceof Byte) return Map.of("byte", value);
        if (value instanceof Short) return Map.of("short", value);
        if (value instanceof Character c) return Map.of("char", (int) c);
        if (value instanceof Integer) return Map.of("int", value);
        if (value instanceof Long) return Map.of("long", value);
        if (value instanceof Float f) return Map.of("float", Float.floatToRawIntBits(f));
        if (value instanceof Double d) return Map.of("double", Double.doubleToRawLongBits(d));
        if (value instanceof byte[]) return Map.of("bytes", value);
        if (value instanceof List<?> list) return Map.of("list", writeList(list));
        if (value instanceof Map<?, ?> map) return Map.of("map", writeMap(map));
        // Within lists and maps, the client hands out strings as buffers that it has yet to decode.
        return Map.of("string", value.toString());
    }

    static List<?> writeList(List<?> list) {
        return list.stream().map(Values::write).toList();
    }

    static Map<String, Object> writeMap(Map<?, ?> map) {
        Map<String, Object> json = new TreeMap<>();
        map.forEach((name, value) -> json.put((String) name, write(value)));
        return json;
    }
}
