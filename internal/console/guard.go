package console

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// maxRequest is the most bytes in a request's body.
const maxRequest = 8 << 20

// safetyHeaders let the page run its own script alone, with no way to turn a string into markup, and
// keep other sites from framing, embedding or holding on to any answer.
var safetyHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// guard lets through only the console's own page, and programs that are not browsers.
func guard(config Config, next http.Handler) http.Handler {
	ownHost, _, _ := net.SplitHostPort(config.Address)
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxRequest))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for key, value := range safetyHeaders {
			w.Header().Set(key, value)
		}
		switch {
		case !trustedHost(r.Host, ownHost):
			http.Error(w, "Use an IP address, localhost, or the host name that --console was given.", http.StatusMisdirectedRequest)
		case len(config.Logins) > 0 && !loggedIn(r, config.Logins):
			w.Header().Set("WWW-Authenticate", `Basic realm="gojms broker", charset="UTF-8"`)
			http.Error(w, "Log in as one of the broker's users.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// trustedHost refuses the names that another site could point at this machine, and so make the
// console a part of itself.
func trustedHost(header, own string) bool {
	host := (&url.URL{Host: header}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost") || strings.EqualFold(host, own)
}

func loggedIn(r *http.Request, logins map[string]string) bool {
	user, password, _ := r.BasicAuth()
	want, known := logins[user]
	return subtle.ConstantTimeCompare([]byte(password), []byte(want)) == 1 && known
}
