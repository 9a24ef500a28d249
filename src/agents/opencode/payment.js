// Loaded for one run of OpenCode 2, so that the account's key pays and no stored login does.

/**
 * @typedef {{ integrationID?: string, activation?: string, settings?: object }} Provider
 * @typedef {{ update(id: string, edit: (provider: Provider) => void): void }} Providers
 * @typedef {{ active(id: string): Promise<{ type: string } | undefined> }} Connections
 * @typedef {(request: { model: { providerID: string } }) => Promise<void>} Handler
 * @typedef {object} Host
 * @property {{ provider: string | null }} options
 * @property {{ transform(edit: (providers: Providers) => void): Promise<unknown> }} provider
 * @property {{ connection: Connections }} integration
 * @property {{ hook(name: string, handler: Handler): Promise<unknown> }} session
 */

export default {
  id: "cuer.payment",

  /** @param {Host} host */
  async setup(host) {
    const paid = host.options.provider;
    await host.provider.transform((providers) => {
      if (!paid) return;
      providers.update(paid, (provider) => {
        // Logins are found by integration, and this one has none.
        provider.integrationID = "cuer.payment";
        provider.activation = "enabled";
        provider.settings = { ...provider.settings, apiKey: process.env.CUER_SECRET };
      });
    });
    await host.session.hook("model.request", async ({ model }) => {
      if (model.providerID === paid) return;
      const connection = await host.integration.connection.active(model.providerID);
      if (connection?.type === "credential") {
        const fault = `your ${model.providerID} login would pay, not the account's key`;
        throw new Error(`${fault}: give the account a --model`);
      }
    });
  },
};
