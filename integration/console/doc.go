// Package console tests the broker's web console in headless Chromium.
package console
