package config_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func load(name, text string, environ ...string) (config.Config, error) {
	return config.Loader{FS: fstest.MapFS{name: {Data: []byte(text)}}, Environ: environ}.Load(name)
}

var sample = config.Config{
	BrokerURL: "failover:(tcp://mq1:61616,tcp://mq2:61616)", User: "orders", Password: "sécret",
	ClientID: "orders-1", SendTimeout: 5 * time.Second,
	Listener: config.Listener{MinConcurrency: 2, MaxConcurrency: 8, AckMode: jms.Transacted},
	Template: config.Template{DefaultDestination: "commandes.reçues", Priority: new(7), TTL: 10 * time.Minute},
	Ignored:  []string{"spring.activemq.pool.enabled"},
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, name := range []string{"application.yml", "application.properties"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		clean := string(data)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		for variant, text := range map[string]string{
			"clean":           clean,
			"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
			"byte-order mark": "\uFEFF" + clean,
			"UTF-16":          utf16,
			"trailing spaces": strings.ReplaceAll(clean, "\n", "  \n"),
			"Latin-1 comment": "# caf\xe9\n" + clean,
		} {
			cfg, err := load(name, text)
			assert.NoError(t, err, "%s, %s", name, variant)
			assert.Equal(t, sample, cfg, "%s, %s", name, variant)
		}
	}
}

func TestEnvironmentOverridesFiles(t *testing.T) {
	t.Setenv("BROKER_PASSWORD", "from a placeholder")
	t.Setenv("SPRING_ACTIVEMQ_BROKER_URL", "tcp://other:61616")
	t.Setenv("SPRING_JMS_LISTENER_MAXCONCURRENCY", "16")
	t.Setenv("SPRING_APPLICATION_NAME", "billing")
	want := sample
	want.Password, want.BrokerURL, want.Listener.MaxConcurrency, want.ClientID = "from a placeholder", "tcp://other:61616", 16, "billing-1"

	cfg, err := config.Load("testdata/application.yml")
	require.NoError(t, err)
	assert.Equal(t, want, cfg)
}

func TestValues(t *testing.T) {
	ttl := func(d time.Duration) config.Config { return config.Config{Template: config.Template{TTL: d}} }
	for text, want := range map[string]config.Config{
		"spring.jms.template.time-to-live: 1500":                        ttl(1500 * time.Millisecond),
		"spring.jms.template.timeToLive: 2d":                            ttl(48 * time.Hour),
		"spring.jms.template.time_to_live: 3H":                          ttl(3 * time.Hour),
		"spring: {jms.template: {TimeToLive: PT1M0.5S}}":                ttl(60500 * time.Millisecond),
		"spring.jms.template.time-to-live: P1DT1H":                      ttl(25 * time.Hour),
		"spring.jms.template.time-to-live: 1m30s":                       ttl(90 * time.Second),
		"spring.jms.template.time-to-live: ${A:${B:7}}s":                ttl(7 * time.Second),
		"x: &x {time-to-live: 1s}\nspring.jms.template: *x":             ttl(time.Second),
		"spring.jms.template: {<<: {time-to-live: 1}, time-to-live: 2}": ttl(2 * time.Millisecond),

		"spring.activemq.password: 0123":                       {Password: "0123"},
		"spring.activemq.password: ' a${b '":                   {Password: " a${b "},
		`spring.activemq.password: a\${b}`:                     {Password: "a${b}"},
		"spring.activemq.password: |\n  abc\n":                 {Password: "abc"},
		"spring.activemq.non-blocking-redelivery: yes":         {NonBlockingRedelivery: true},
		"spring.activemq.close-timeout: 2s":                    {CloseTimeout: 2 * time.Second},
		"spring.jms.pub-sub-domain: TRUE":                      {PubSubDomain: true},
		"spring.jms.listener.auto-startup: false":              {Listener: config.Listener{ManualStart: true}},
		"spring.jms.listener.concurrency: 3":                   {Listener: config.Listener{MinConcurrency: 3}},
		"spring.jms.listener.acknowledge-mode: DUPS_OK":        {Listener: config.Listener{AckMode: jms.DupsOKAck}},
		"spring.jms.listener.session.acknowledge-mode: client": {Listener: config.Listener{AckMode: jms.AutoAck}},
		"spring.jms.template.delivery-mode: non_persistent":    {Template: config.Template{NonPersistent: true}},
		"spring.jms.template.priority: 0":                      {Template: config.Template{Priority: new(0)}},
		"spring.activemq.packages.trusted: [a, b]":             {Ignored: []string{"spring.activemq.packages.trusted"}},

		"": {},
		"info:\r\n  version: @project.version@ # x\r\n  tags:\r\n  - @a@-b\r\nspring.activemq.user: a": {User: "a"},
		"spring:\n  jms:\n    listener:\n  activemq:\n    user:\n":                                     {},
		"spring: {kafka.client-id: a, jmx.enabled: true, artemis.user: b}\nx: ${UNSET}":                {},
	} {
		cfg, err := load("a.yml", text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, cfg, text)
	}
}

func TestAPlaceholderMayBeNamedAfterItsKey(t *testing.T) {
	const text = `
spring.profiles.active: ${SPRING_PROFILES_ACTIVE:dev}
spring.activemq.broker-url: ${SPRING_ACTIVEMQ_BROKER_URL:tcp://mq:61616}
spring.activemq.user: ${mq.user-name}
mq.userName: ${MQ_USER_NAME:admin}`
	cfg, err := load("a.yml", text)
	require.NoError(t, err)
	assert.Equal(t, config.Config{BrokerURL: "tcp://mq:61616", User: "admin"}, cfg)

	cfg, err = load("a.yml", text, "SPRING_ACTIVEMQ_BROKER_URL=tcp://other:1", "MQ_USER_NAME=me")
	require.NoError(t, err)
	assert.Equal(t, config.Config{BrokerURL: "tcp://other:1", User: "me"}, cfg)
}

func TestAKeyThatAPlaceholderReadsIsNoMistake(t *testing.T) {
	cfg, err := load("a.yml", "spring.activemq: {host: mq, broker-url: 'tcp://${spring.activemq.host}:1', user: '${SPRING_ACTIVEMQ_USERNAME}'}",
		"SPRING_ACTIVEMQ_USERNAME=me")
	require.NoError(t, err)
	assert.Equal(t, config.Config{BrokerURL: "tcp://mq:1", User: "me"}, cfg)

	_, err = load("a.yml", "spring.activemq.username: ${SPRING_ACTIVEMQ_USERNAME:me}")
	assert.ErrorContains(t, err, "unknown key")
}

func TestRandomClientID(t *testing.T) {
	cfg, err := load("a.properties", "spring.jms.client-id=a-${random.uuid}")
	require.NoError(t, err)
	assert.Regexp(t, `^a-[0-9a-f-]{36}$`, cfg.ClientID)
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	bomb := []byte("a0: &a0 {x: 1}\n")
	for i := 1; i < 40; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d {x: *a%d, y: *a%[2]d}\n", i, i-1)
	}
	for _, c := range []struct{ file, text, want string }{
		{"a.yml", "\nspring.activemq.broker-ulr: x", "a.yml:2: spring.activemq.broker-ulr: unknown key; did you mean spring.activemq.broker-url?"},
		{"a.yml", "spring.activemq.pasword: hunter2", "did you mean spring.activemq.password?"},
		{"a.yml", "spring.activmq.password: hunter2", "did you mean spring.activemq.password?"},
		{"a.yml", "sprng.activemq.user: a", "did you mean spring.activemq.user?"},
		{"a.yml", "spring.jms.time-to-live: 1s", "did you mean spring.jms.template.time-to-live?"},
		{"a.yml", "spring.jms.colour: red", "spring.jms.colour: unknown key"},
		{"a.yml", "spring.jms.jndi-name: java:/x", "there is no JNDI"},
		{"a.yml", "spring.jms.subscription-durable: true", "listener.Durable"},
		{"a.yml", "spring.activemq.in-memory: true", "no broker is embedded"},
		{"a.yml", "spring.activemq.broker-url:", "broker URL"},
		{"a.yml", "spring.activemq.broker-url: tpc://me:hunter2@a:1", "broker URL"},
		{"a.yml", "spring.activemq.broker-url: ${BROKER_URL}", "${BROKER_URL} has no value"},
		{"a.yml", "spring.activemq.send-timeout: 5 seconds", "is not a duration"},
		{"a.yml", "spring.activemq.send-timeout: -1", "is not a duration"},
		{"a.yml", "spring.activemq.send-timeout: 99999999d", "is not a duration"},
		{"a.yml", "spring.jms.pub-sub-domain: -1", "is not true or false"},
		{"a.yml", "spring.jms.template: {priority: 10}", "from 0 to 9"},
		{"a.yml", "spring.jms.template: {priority: 1, qos-enabled: false}", "contradicts"},
		{"a.yml", "spring.jms.listener: {min-concurrency: 4, max-concurrency: 2}", `max-concurrency: "2" is not a whole number from 4`},
		{"a.yml", "spring.jms: {client-id: a, clientId: b}", "also set to another value"},
		{"a.yml", "spring.jms.client-id: ${spring.jms.client-id}", "refer to themselves"},
		{"a.yml", "spring.activemq.password: *hunter2", "put it in quotes"},
		{"a.yml", "spring.activemq.password: !hunter2", "put it in quotes"},
		{"a.yml", "spring.activemq.password: &hunter2", "put it in quotes"},
		{"a.yml", "spring.activemq.password: {hunter2}", "in quotes"},
		{"a.yml", "spring.activemq.password: a${hunter2}", "has no value"},
		{"a.yml", "spring.activemq.password: ENC(hunter2)", "encrypted"},
		{"a.yml", "spring:\n  activemq:\n    password:hunter2", "spring.activemq: unknown key"},
		{"a.yml", "spring.activemq.password=hunter2", ".properties"},
		{"a.yml", "a: @b@\nspring.activemq.password: @hunter2@", "a.yml:2: spring.activemq.password: a value between @ signs"},
		{"a.yml", "spring.profiles.active:\n- @profile@", "Maven"},
		{"a.properties", "spring.profiles.active=@profile@", "Maven"},
		{"a.yml", "spring.profiles: !prod", "put it in quotes"},
		{"a.yml", "spring.config.activate.on-profile:\n- !prod", "put it in quotes"},
		{"a.yml", "a:\n\tb: c", "no tab in an indent"},
		{"a.yml", "a: b\npassword: !hunter2,x", "a.yml:2: YAML takes a value that starts with !"},
		{"a.yml", "a: b\npassword:hunter2\n\n# c\nc: d", "a.yml:2: could not find expected ':'"},
		{"a.yml", "a: b\npassword: 'hunter2\nc: d\ne: f\n", "a.yml:2: found unexpected end"},
		{"a.yml", "a: b\npassword: [hunter2\nc: d\n", "that starts on line 2"},
		{"a.yml", "a: &hunter2 b\n---\nc: *hunter2", "a.yml:3: a value starts with * and names no anchor of its own document"},
		{"a.properties", `spring.activemq.password="hunter2"`, "quotes are part of the value"},
		{"a.properties", "spring.activemq.password=hunter2 # old", "comment is part of the value"},
		{"a.properties", "spring.jms.client-id= # none yet", "comment is part of the value"},
		{"a.properties", "queue=orders\t#main\nspring.jms.template.default-destination=${queue}", "queue: in a properties file, a # comment"},
		{"a.yml", "spring.config.import: other.yml", "imports are not followed"},
		{"a.yml", "spring.config.activate.on-profile: (a | b & c", "not a profile expression"},
		{"a.yml", "spring.config.activate.on-cloud-platform: kubernetes\nspring.jms.client-id: a", "cloud platforms"},
		{"a.yml", "a: &a {b: *a}", "nested more than 100 deep"},
		{"a.yml", string(bomb), "aliases expand"},
		{"a.yml", strings.Repeat("#", 1<<20+1), "limit of 1 MiB"},
		{"a.properties", "spring:\n  activemq:\n    user: a", "holds YAML"},
		{"a.properties", "spring.activemq.password=hunter2\xe9", "UTF-8"},
		{"a.properties", "spring.activemq.passwordhunter2", "separate the value"},
		{"a.properties", "spring.activemq.send-timeout=1\\\nspring.activemq.password=hunter2", "is not a duration"},
		{"a.json", "{}", "must end in"},
	} {
		_, err := load(c.file, c.text)
		if assert.ErrorContains(t, err, c.want, "%.80s", c.text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}

	_, err := config.Loader{Environ: []string{"SPRING_JMS_CLIENTD=a", "SPRING_JMS_TEMPLATE_PRIORITY=x"}}.Load()
	assert.ErrorContains(t, err, "environment: SPRING_JMS_CLIENTD: unknown key; did you mean spring.jms.client-id?")
	assert.ErrorContains(t, err, "environment: SPRING_JMS_TEMPLATE_PRIORITY: ")
	_, err = config.Load("testdata/missing.yml")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestProfiles(t *testing.T) {
	files := fstest.MapFS{
		"app.yml": {Data: []byte(`
spring.profiles: {active: "${STAGE:}", group.live: [prod, eu]}
spring.jms.client-id: base
---
spring.config.activate.on-profile: (prod | pre-prod) & !(eu | uk)
spring.jms.client-id: prod
---
spring.config.activate.on-profile: [test, prod & eu]
spring.jms.client-id: test or prod in eu
---
spring.profiles: old
spring.jms.client-id: old
---
`)},
		"app-default.yaml": {Data: []byte("spring.jms.client-id: default")},
		"app-file.properties": {Data: []byte("spring.jms.client-id=file\r\n#---\r\n" +
			"spring.config.activate.on-profile=eu\r\nspring.jms.client-id=file in eu")},
	}
	for profiles, want := range map[string]string{
		"": "default", "other": "base", "prod": "prod", "test": "test or prod in eu", "live": "test or prod in eu",
		"pre-prod": "prod", "prod,uk": "base", "old": "old", "file, prod": "file", "file,live": "file in eu",
	} {
		for _, variable := range []string{"STAGE", "SPRING_PROFILES_ACTIVE"} {
			cfg, err := config.Loader{FS: files, Environ: []string{variable + "=" + profiles}}.Load("app.yml")
			assert.NoError(t, err)
			assert.Equal(t, want, cfg.ClientID, "%s=%s", variable, profiles)
		}
	}
	cfg, err := config.Loader{FS: files, Environ: []string{"STAGE=test"}, Profiles: []string{"prod"}}.Load("app.yml")
	require.NoError(t, err)
	assert.Equal(t, "prod", cfg.ClientID)
}

func TestListsWithIndexes(t *testing.T) {
	const conditional = "\n#---\nspring.config.activate.on-profile[0]=a & b\nspring.config.activate.on-profile[1]=c\nspring.jms.client-id=on"
	for _, c := range []struct{ text, environ, want string }{
		{"", "", ""},
		{"spring.profiles.active[0]=a\nspring.profiles.active[1]=b", "", "on"},
		{"spring.profiles.active=g\nspring.profiles.group.g[0]=a\nspring.profiles.group.g[1]=b", "", "on"},
		{"spring.profiles.include[0]=c", "", "on"},
		{"", "SPRING_PROFILES_ACTIVE_0=a SPRING_PROFILES_ACTIVE_1_=b", "on"},
		{"spring.profiles.active[0]=c", "SPRING_PROFILES_ACTIVE=a", ""},
	} {
		cfg, err := load("a.properties", c.text+conditional, strings.Fields(c.environ)...)
		assert.NoError(t, err)
		assert.Equal(t, c.want, cfg.ClientID, c)
	}
	files := fstest.MapFS{"a.yml": {}, "a-x.yml": {Data: []byte("spring.jms.client-id: x")}, "a-y.yml": {Data: []byte("spring.jms.client-id: y")}}
	cfg, err := config.Loader{FS: files, Environ: []string{"SPRING_PROFILES_ACTIVE_1=x", "SPRING_PROFILES_ACTIVE_0=y"}}.Load("a.yml")
	require.NoError(t, err)
	assert.Equal(t, "x", cfg.ClientID)

	_, err = load("a.properties", "spring.config.import[0]=jms.yml")
	assert.ErrorContains(t, err, "imports are not followed")
}

func TestPrintingShowsNoPassword(t *testing.T) {
	for _, url := range []string{"tcp://me:hunter2@mq:61616", "failover:(tcp://mq:61616)?jms.userName=me&jms.password=hunter2", "hunter2://"} {
		cfg := config.Config{BrokerURL: url, User: "orders", Password: "hunter2"}
		var out bytes.Buffer
		fmt.Fprintf(&out, "%v %+v %#v %s", cfg, &cfg, cfg, cfg)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("loaded", "config", cfg)
		assert.NotContains(t, out.String(), "hunter2")
		assert.Equal(t, 5, strings.Count(out.String(), "User:orders"))
	}
}

func TestDocumentedKeysWithoutMeaningAreReported(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "## Keys with no meaning here")
	rows := regexp.MustCompile("(?m)^\\| `(spring[^`]+)` \\| ([^|]+)").FindAllStringSubmatch(table, -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		for name := range strings.SplitSeq(row[2], ",") {
			key := row[1] + strings.Trim(name, "` ")
			cfg, err := load("a.properties", key+"=1")
			assert.NoError(t, err)
			assert.Equal(t, []string{key}, cfg.Ignored)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("spring.jms.client-id: ${a:${b}}\nb: x\n---\nspring.config.activate.on-profile: '!a | b'", true)
	f.Add("a: &a {<<: [{b: 1}]}\nspring.activemq: {send-timeout: P1DT2S, <<: *a}", true)
	f.Add("spring.profiles.active=a\n#---\nspring.jms.template.priority=\\u0031", false)
	f.Fuzz(func(t *testing.T, text string, yaml bool) {
		cfg, err := load(map[bool]string{true: "a.yml", false: "a.properties"}[yaml], text)
		if err != nil {
			require.Equal(t, config.Config{}, cfg)
		}
		require.GreaterOrEqual(t, min(cfg.SendTimeout, cfg.CloseTimeout, cfg.Template.TTL, cfg.Template.Delay), time.Duration(0))
	})
}
